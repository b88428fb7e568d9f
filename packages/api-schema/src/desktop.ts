import { LIMITS } from "@kilnbox/model";
import { z } from "zod";
import { text } from "./common.ts";

const side = (most: number): z.ZodInt => z.int().min(LIMITS.minScreenPixels).max(most);

export const ScreenSize = z
  .strictObject({ width: side(LIMITS.maxScreenWidth), height: side(LIMITS.maxScreenHeight) })
  .meta({ id: "ScreenSize" });
export type ScreenSize = z.infer<typeof ScreenSize>;

// Whether these are on the screen is for the sandbox to say.
const Point = z.array(z.int()).length(2).meta({ description: "[x, y], in pixels from the top left." });
const Region = z.array(z.int()).length(4).meta({ description: "[left, top, right, bottom]" });

const Keys = text(256).min(1).meta({ description: "xdotool's names, as in `ctrl+shift+t` or `Return`." });
const Held = Keys.nullish().meta({ description: "Keys to hold meanwhile, such as `shift`." });
const Seconds = z.number().min(0).max(LIMITS.maxActionSeconds);

export const Action = z
  .discriminatedUnion("action", [
    z.strictObject({ action: z.enum(["screenshot", "cursor_position"]) }),
    z.strictObject({ action: z.literal("zoom"), region: Region }),
    z.strictObject({
      action: z.enum(["left_click", "right_click", "middle_click", "double_click", "triple_click"]),
      coordinate: Point.nullish(),
      text: Held,
    }),
    z.strictObject({
      action: z.literal("left_click_drag"),
      start_coordinate: Point.nullish(),
      coordinate: Point,
      text: Held,
    }),
    z.strictObject({ action: z.literal("mouse_move"), coordinate: Point, text: Held }),
    z.strictObject({ action: z.enum(["left_mouse_down", "left_mouse_up"]), coordinate: Point.nullish(), text: Held }),
    z.strictObject({
      action: z.literal("scroll"),
      coordinate: Point.nullish(),
      scroll_direction: z.enum(["up", "down", "left", "right"]),
      scroll_amount: z.int().min(0).max(LIMITS.maxActionRepeats).meta({ description: "Clicks of the wheel." }),
      text: Held,
    }),
    z.strictObject({ action: z.literal("type"), text: text(LIMITS.maxJsonBodyBytes) }),
    z.strictObject({
      action: z.literal("key"),
      text: Keys,
      repeat: z.int().min(1).max(LIMITS.maxActionRepeats).nullish(),
    }),
    z.strictObject({ action: z.literal("hold_key"), text: Keys, duration: Seconds }),
    z.strictObject({ action: z.literal("wait"), duration: Seconds }),
  ])
  .meta({ id: "DesktopAction" });
export type Action = z.infer<typeof Action>;

export const ActionsRequest = z.strictObject({
  actions: z
    .array(Action)
    .max(LIMITS.maxActions)
    .refine(
      (actions) =>
        actions.filter(({ action }) => ["screenshot", "zoom"].includes(action)).length <= LIMITS.maxActionImages,
      `At most ${LIMITS.maxActionImages} of them may be screenshots or zooms`,
    ),
  screenshot: z.boolean().default(false).meta({ description: "Take one after the last action." }),
});
export type ActionsRequest = z.infer<typeof ActionsRequest>;

// The answers come from the sandbox, so these schemas are also what the gateway checks them with.

const Png = z.string().meta({ description: "A PNG, in base64." });

export const ActionsResult = z
  .object({
    results: z
      .array(z.object({ image: Png.optional(), coordinate: Point.optional() }))
      .max(LIMITS.maxActions)
      .meta({ description: "One for each action." }),
    screenshot: Png.optional(),
  })
  .meta({ id: "DesktopActionsResult" });
export type ActionsResult = z.infer<typeof ActionsResult>;

export const ScreenshotQuery = z.strictObject({
  format: z.enum(["png", "jpeg"]).default("png"),
  region: z
    .string()
    .regex(/^-?\d{1,5}(,-?\d{1,5}){3}$/, "Give it as left,top,right,bottom")
    .transform((region) => region.split(",").map(Number))
    .optional(),
  scale: z.coerce.number().min(0.01).max(1).default(1),
});
export type ScreenshotQuery = z.infer<typeof ScreenshotQuery>;

export const Clipboard = z.strictObject({ text: text(LIMITS.maxClipboardBytes) });

export const Window = z
  .object({
    id: z.int(),
    title: z.string(),
    app: z.string(),
    focused: z.boolean(),
    x: z.int(),
    y: z.int(),
    width: z.int(),
    height: z.int(),
  })
  .meta({ id: "DesktopWindow" });
export type Window = z.infer<typeof Window>;

export const RecordingRequest = z.strictObject({
  fps: z.int().min(1).max(60).default(15),
  maxDurationMs: z.int().min(1000).max(LIMITS.maxRecordingMs).default(LIMITS.maxRecordingMs),
  maxSizeMb: z.int().min(5).max(LIMITS.maxRecordingMb).default(256),
});
export type RecordingRequest = z.infer<typeof RecordingRequest>;

export const Recording = z
  .object({ id: z.string(), state: z.enum(["recording", "stopped"]), sizeBytes: z.int() })
  .meta({ id: "Recording" });
export type Recording = z.infer<typeof Recording>;
