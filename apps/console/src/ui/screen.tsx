import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";
import "@xterm/xterm/css/xterm.css";
import { type ReactNode, useEffect, useEffectEvent, useRef } from "react";

interface Props {
  /** Without this, it only shows output. */
  onInput?: ((data: string) => void) | undefined;
  onResize?(size: { cols: number; rows: number }): void;
  onReady(terminal: Terminal): void;
}

/** A terminal's screen. Links in its output aren't followed, and it has no access to the clipboard. */
export function Screen({ onInput, onResize, onReady }: Props): ReactNode {
  const host = useRef<HTMLDivElement>(null);
  const takesInput = onInput !== undefined;
  const typed = useEffectEvent((data: string) => onInput?.(data));
  const resized = useEffectEvent((size: { cols: number; rows: number }) => onResize?.(size));
  const ready = useEffectEvent(onReady);
  useEffect(() => {
    const element = host.current;
    if (!element) return undefined;
    const terminal = new Terminal({
      fontFamily: getComputedStyle(element).fontFamily,
      fontSize: 13,
      scrollback: 10_000,
      minimumContrastRatio: 4.5,
      theme: { background: "#141210", foreground: "#e7e5e4" },
      convertEol: !takesInput,
      disableStdin: !takesInput,
      linkHandler: { activate() {} },
    });
    const fit = new FitAddon();
    terminal.loadAddon(fit);
    terminal.open(element);
    terminal.onData((data) => typed(data));
    terminal.onResize((size) => resized(size));
    // A shell needs Tab, so Shift-Tab is the keyboard's way out.
    terminal.attachCustomKeyEventHandler(({ key, shiftKey }) => key !== "Tab" || (takesInput && !shiftKey));
    const resizing = new ResizeObserver(() => fit.fit());
    resizing.observe(element);
    fit.fit();
    if (takesInput) terminal.focus();
    ready(terminal);
    return () => {
      resizing.disconnect();
      terminal.dispose();
    };
  }, [takesInput]);
  return (
    <div className="screen">
      <div ref={host} />
    </div>
  );
}
