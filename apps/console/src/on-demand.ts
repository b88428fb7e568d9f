import { type ComponentType, lazy } from "react";

/** A component whose code is fetched when it is first shown. */
export const onDemand = <Name extends string, Props extends object>(
  load: () => Promise<Record<Name, ComponentType<Props>>>,
  name: Name,
): ComponentType<Props> => lazy<ComponentType<Props>>(async () => ({ default: (await load())[name] }));
