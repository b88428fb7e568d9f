import { HighlightStyle, LanguageDescription, syntaxHighlighting } from "@codemirror/language";
import { languages } from "@codemirror/language-data";
import { Compartment, EditorState, Prec } from "@codemirror/state";
import { EditorView, keymap } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { basicSetup } from "codemirror";
import { type ReactNode, useEffect, useEffectEvent, useRef } from "react";

const COLOURS = HighlightStyle.define([
  { tag: [tags.keyword, tags.tagName, tags.heading], color: "var(--accent)" },
  { tag: [tags.string, tags.regexp], color: "var(--good)" },
  { tag: [tags.number, tags.bool, tags.typeName, tags.function(tags.variableName)], color: "var(--blue)" },
  { tag: [tags.comment, tags.meta], color: "var(--muted)" },
]);

interface Props {
  /** Its ending chooses the language. */
  fileName: string;
  label: string;
  /** A change of this replaces what has been typed. */
  initial: string;
  onChange(text: string): void;
  /** For Ctrl-S and Ctrl-Enter. */
  onSubmit(): void;
}

export function Editor({ fileName, label, initial, onChange, onSubmit }: Props): ReactNode {
  const host = useRef<HTMLDivElement>(null);
  const [changed, submitted] = [useEffectEvent(onChange), useEffectEvent(onSubmit)];
  useEffect(() => {
    const language = new Compartment();
    const run = (): boolean => submitted() === undefined;
    const view = new EditorView({
      parent: host.current ?? undefined,
      doc: initial,
      extensions: [
        basicSetup,
        language.of([]),
        syntaxHighlighting(COLOURS),
        // A file keeps its line ends.
        initial.includes("\r\n") ? EditorState.lineSeparator.of("\r\n") : [],
        Prec.high(keymap.of(["Mod-s", "Mod-Enter"].map((key) => ({ key, run })))),
        EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" }),
        EditorView.updateListener.of(({ docChanged, state }) => docChanged && changed(state.sliceDoc())),
      ],
    });
    void LanguageDescription.matchFilename(languages, fileName)
      ?.load()
      .then((support) => view.dispatch({ effects: language.reconfigure(support) }));
    return () => view.destroy();
  }, [fileName, label, initial]);
  return <div ref={host} className="editor" />;
}
