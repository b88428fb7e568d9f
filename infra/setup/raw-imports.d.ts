/** The bundler, like Vite, gives such an import the file's text. */
declare module "*?raw" {
  const text: string;
  // biome-ignore lint/style/noDefaultExport: That is the form which the bundlers give it.
  export default text;
}

/** See script-bundle.mjs. */
declare module "*?browser" {
  const script: string;
  // biome-ignore lint/style/noDefaultExport: That is the form which the bundler gives it.
  export default script;
}

declare module "*?node" {
  const script: string;
  // biome-ignore lint/style/noDefaultExport: That is the form which the bundler gives it.
  export default script;
}
