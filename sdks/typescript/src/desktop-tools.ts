import { z } from "zod";
import type { DesktopAction } from "./desktop.ts";
import type { Tool } from "./tool.ts";
import type { DesktopToolSandbox } from "./tool-sandbox.ts";

const SETTLE: DesktopAction = { action: "wait", duration: 0.5 };
const png = (base64: string): { base64: string; mediaType: string } => ({ base64, mediaType: "image/png" });
const point = z.array(z.int()).length(2);

/** One flat object, since many models can't follow a union. The gateway says what an action lacks. */
const ComputerInput = z.strictObject({
  action: z.enum([
    "left_click",
    "right_click",
    "middle_click",
    "double_click",
    "triple_click",
    "left_click_drag",
    "mouse_move",
    "left_mouse_down",
    "left_mouse_up",
    "scroll",
    "type",
    "key",
    "hold_key",
    "wait",
    "cursor_position",
  ]),
  coordinate: point.optional().describe("[x, y] in pixels from the top left."),
  start_coordinate: point.optional().describe("Where a drag starts."),
  text: z.string().optional().describe("What to type; or keys by xdotool's names, such as Return or ctrl+l."),
  scroll_direction: z.enum(["up", "down", "left", "right"]).optional(),
  scroll_amount: z.int().optional().describe("Clicks of the wheel."),
  duration: z.number().optional().describe("Seconds, for wait and hold_key."),
});

const screenshot: Tool<{ region?: number[] }, DesktopToolSandbox> = {
  description: "Look at the screen of a sandbox whose image is desktop or browser.",
  input: z.strictObject({
    region: z.array(z.int()).length(4).optional().describe("[left, top, right, bottom], to see a part enlarged."),
  }),
  readOnly: true,
  async run({ desktop }, { region }, signal) {
    const { results } = await desktop.act([region ? { action: "zoom", region } : { action: "screenshot" }], { signal });
    const images = results.flatMap(({ image }) => (image ? png(image) : []));
    return { text: region ? "That part of the screen, enlarged." : "The screen.", images };
  },
};

const computer: Tool<z.infer<typeof ComputerInput>, DesktopToolSandbox> = {
  description: "Use the desktop's mouse or keyboard, and see the screen afterwards.",
  input: ComputerInput,
  async run({ desktop }, action, signal) {
    const { results, screenshot } = await desktop.act([action as DesktopAction, SETTLE], { screenshot: true, signal });
    const at = results[0]?.coordinate;
    return {
      text: at ? `The pointer is at [${at.join(", ")}].` : "Done.",
      images: screenshot ? [png(screenshot)] : [],
    };
  },
};

const view: Tool<{ viewOnly: boolean }, DesktopToolSandbox> = {
  description: "Get a URL at which the user can watch or take over the desktop for an hour.",
  input: z.strictObject({ viewOnly: z.boolean().default(false) }),
  run: async ({ desktop }, { viewOnly }, signal) => ({ text: (await desktop.url({ viewOnly, signal })).url }),
};

/** For a model that has no computer-use tool of its own. */
export const DESKTOP_TOOLS = { take_screenshot: screenshot, use_computer: computer, view_desktop: view };
