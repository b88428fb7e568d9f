import * as Dialog from "@radix-ui/react-dialog";
import { useMutation } from "@tanstack/react-query";
import { isValidElement, type ReactNode, type SubmitEvent, useId, useState } from "react";
import { queries } from "../load.ts";
import { Failure } from "./loaded.tsx";

export interface Field {
  label: string;
  hint?: string;
  type?: "number" | "password" | "date" | "checkbox" | "textarea";
  options?: string[];
  value?: string | number | boolean | null | undefined;
  required?: boolean;
}

interface Props<Name extends string> {
  children: string;
  /** With a title, it asks first. */
  title?: string;
  about?: ReactNode;
  fields?: Record<Name, Field>;
  tone?: "primary" | "danger";
  /** The text of the button that confirms, if not the same. */
  confirm?: string;
  /** A field that is empty or unticked is "". An element that it gives is shown. */
  run(values: Record<Name, string>): Promise<unknown>;
}

function Input({
  name,
  field: { label, hint, type, options, value, required },
}: {
  name: string;
  field: Field;
}): ReactNode {
  const id = useId();
  const common = { id, name, required, "aria-describedby": hint && `${id}-hint` };
  const text = { ...common, defaultValue: String(value ?? "") };
  function control(): ReactNode {
    if (type === "checkbox") return <input {...common} type={type} defaultChecked={value === true} />;
    if (type === "textarea") return <textarea {...text} rows={6} spellCheck={false} />;
    if (!options) return <input {...text} type={type} step="any" autoComplete="off" spellCheck={false} />;
    return (
      <select {...text}>
        {options.map((option) => (
          <option key={option}>{option}</option>
        ))}
      </select>
    );
  }
  return (
    <div className={`field ${type === "checkbox" ? "tick" : ""}`}>
      <label htmlFor={id}>{label}</label>
      {control()}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

/** A button that changes something. Everything on the page is read again afterwards. */
export function Action<Name extends string = never>({
  children: label,
  title,
  about,
  fields,
  tone,
  confirm = label,
  run,
}: Props<Name>): ReactNode {
  const [isOpen, setOpen] = useState(false);
  const { mutate, reset, data, error, isPending } = useMutation({
    mutationFn: run,
    onSettled(result, failure) {
      setOpen(Boolean(failure) || isValidElement(result));
      void queries.invalidateQueries({ predicate: ({ queryKey }) => queryKey[0] !== "once" });
    },
  });
  const entries = Object.entries<Field>(fields ?? {});
  // It has an entry for each field.
  const valuesIn = (form?: FormData): Record<Name, string> =>
    Object.fromEntries(entries.map(([name]) => [name, String(form?.get(name) ?? "")])) as Record<Name, string>;
  function submit(event: SubmitEvent<HTMLFormElement>): void {
    event.preventDefault();
    if (!isPending) mutate(valuesIn(new FormData(event.currentTarget)));
  }
  function press(open: boolean): void {
    if (open && isPending) return;
    if (open) reset();
    if (open && !title) mutate(valuesIn());
    else setOpen(open);
  }
  const isAsking = title && !isValidElement(data);
  return (
    <Dialog.Root open={isOpen} onOpenChange={press}>
      <Dialog.Trigger className={tone} aria-busy={isPending}>
        {label}
      </Dialog.Trigger>
      <Dialog.Portal>
        <Dialog.Overlay className="overlay">
          <Dialog.Content className="dialog" {...(!(about && isAsking) && { "aria-describedby": undefined })}>
            <Dialog.Title>{title ?? label}</Dialog.Title>
            {about && isAsking && <Dialog.Description>{about}</Dialog.Description>}
            <form onSubmit={submit}>
              {isValidElement(data)
                ? data
                : entries.map(([name, field]) => <Input key={name} name={name} field={field} />)}
              <Failure error={error} />
              <footer className="row">
                <Dialog.Close>{isAsking ? "Cancel" : "Close"}</Dialog.Close>
                {isAsking && (
                  <button
                    type="submit"
                    className={tone === "danger" ? "danger filled" : "primary"}
                    aria-busy={isPending}
                  >
                    {confirm}
                  </button>
                )}
              </footer>
            </form>
          </Dialog.Content>
        </Dialog.Overlay>
      </Dialog.Portal>
    </Dialog.Root>
  );
}

export const Delete = ({
  what,
  about = "This can't be undone.",
  run,
}: {
  what: string;
  about?: string;
  run(): Promise<unknown>;
}): ReactNode => (
  <Action tone="danger" title={`Delete ${what}?`} about={about} run={run}>
    Delete
  </Action>
);
