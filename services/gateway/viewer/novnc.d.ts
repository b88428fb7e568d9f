/** The part of noVNC's API that the viewer uses. The package has no types. */
declare module "@novnc/novnc" {
  // biome-ignore lint/style/noDefaultExport: That is the package's form.
  export default class RFB extends EventTarget {
    constructor(target: HTMLElement, url: string);
    focus(): void;
    clipboardPasteFrom(text: string): void;
  }
}
