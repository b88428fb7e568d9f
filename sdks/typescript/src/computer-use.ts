// The computer-use tools of Anthropic's and OpenAI's APIs, on a sandbox's desktop. Neither maker's package is needed.
import type { Desktop, DesktopAction } from "./desktop.ts";
import { KilnboxError } from "./error.ts";
import type { CallOptions } from "./http.ts";

export interface ComputerOptions {
  /** How long the screen is given to change before the screenshot that follows an action. 0.5 by default. */
  settleSeconds?: number;
}

const SETTLE_SECONDS = 0.5;

/** A `tool_use` block. A toolset's member names its action, and the single tool has the action in its input. */
export interface AnthropicToolUse {
  id: string;
  name: string;
  input: unknown;
  toolset_name?: string | null;
}

type AnthropicContent =
  { type: "text"; text: string } | { type: "image"; source: { type: "base64"; media_type: "image/png"; data: string } };

export interface AnthropicToolResult {
  type: "tool_result";
  tool_use_id: string;
  toolset_name?: string;
  content: AnthropicContent[];
  is_error?: true;
}

export interface AnthropicComputer {
  /** For `tools`. */
  toolset: { type: "computer_toolset_20260801" };
  /** For `tools`, with models from before the toolset. */
  tool: {
    type: "computer_20251124";
    name: "computer";
    display_width_px: number;
    display_height_px: number;
    enable_zoom: true;
  };
  /** A bad action is answered with an error that the model can mend. Any other failure is thrown. */
  run(use: AnthropicToolUse, options?: CallOptions): Promise<AnthropicToolResult>;
}

/** @example const computer = await anthropicComputer(box); // tools: [computer.toolset], then computer.run(block) */
export async function anthropicComputer(
  { desktop }: { desktop: Desktop },
  { settleSeconds = SETTLE_SECONDS }: ComputerOptions = {},
): Promise<AnthropicComputer> {
  const { width, height } = await desktop.size();

  async function contentFor(action: DesktopAction, options: CallOptions): Promise<AnthropicContent> {
    const looks = ["screenshot", "zoom", "cursor_position"].includes(action.action);
    const actions: DesktopAction[] = looks ? [action] : [action, { action: "wait", duration: settleSeconds }];
    const { results, screenshot } = await desktop.act(actions, { ...options, screenshot: !looks });
    const data = screenshot ?? results[0]?.image;
    return data
      ? { type: "image", source: { type: "base64", media_type: "image/png", data } }
      : { type: "text", text: `[${results[0]?.coordinate?.join(", ")}]` };
  }

  return {
    toolset: { type: "computer_toolset_20260801" },
    tool: {
      type: "computer_20251124",
      name: "computer",
      display_width_px: width,
      display_height_px: height,
      enable_zoom: true,
    },
    async run({ id, name, input, toolset_name }, options = {}) {
      const result = { type: "tool_result", tool_use_id: id, ...(toolset_name && { toolset_name }) } as const;
      // The gateway checks the action's shape.
      const action = (toolset_name ? { ...(input as object), action: name } : input) as DesktopAction;
      try {
        return { ...result, content: [await contentFor(action, options)] };
      } catch (error) {
        if (!(error instanceof KilnboxError && error.code === "invalid_request")) throw error;
        return { ...result, content: [{ type: "text", text: error.message }], is_error: true };
      }
    },
  };
}

type Point = { x: number; y: number };
type Held = { keys?: string[] | null };

export type OpenAiAction =
  | ({ type: "click"; button: "left" | "right" | "wheel" | "back" | "forward" } & Point & Held)
  | ({ type: "double_click" | "move" } & Point & Held)
  | ({ type: "drag"; path: Point[] } & Held)
  | ({ type: "scroll"; scroll_x: number; scroll_y: number } & Point & Held)
  | { type: "keypress"; keys: string[] }
  | { type: "type"; text: string }
  | { type: "screenshot" | "wait" };

/** A `computer_call` item. */
export interface OpenAiComputerCall {
  call_id: string;
  action?: OpenAiAction;
  actions?: OpenAiAction[];
}

export interface OpenAiComputerOutput {
  type: "computer_call_output";
  call_id: string;
  output: { type: "computer_screenshot"; image_url: string };
}

export interface OpenAiComputer {
  /** For `tools`. */
  tool: { type: "computer" };
  /** For `tools`, with the model `computer-use-preview`. */
  previewTool: { type: "computer_use_preview"; environment: "linux"; display_width: number; display_height: number };
  /** The call's `pending_safety_checks` are left for you to look at and acknowledge. */
  run(call: OpenAiComputerCall, options?: CallOptions): Promise<OpenAiComputerOutput>;
}

const PIXELS_PER_WHEEL_CLICK = 120;
const CLICKS = { left: "left_click", right: "right_click", wheel: "middle_click" } as const;

/** OpenAI's models write every key in capitals, and mean no Shift by it. */
const chordOf = (keys: string[]): string => keys.map((key) => (key === " " ? "space" : key.toLowerCase())).join("+");

function fromOpenAi(action: OpenAiAction): DesktopAction[] {
  const text = "keys" in action && action.keys?.length ? chordOf(action.keys) : undefined;
  const at = ({ x, y }: Point): { coordinate: number[]; text?: string } => ({ coordinate: [x, y], text });
  switch (action.type) {
    case "click":
      if (action.button === "back" || action.button === "forward")
        return [{ action: "key", text: action.button === "back" ? "alt+Left" : "alt+Right" }];
      return [{ action: CLICKS[action.button], ...at(action) }];
    case "double_click":
      return [{ action: "double_click", ...at(action) }];
    case "move":
      return [{ action: "mouse_move", ...at(action) }];
    case "drag": {
      const [start, ...rest] = action.path.map(at);
      if (start && rest[0] && rest.length === 1)
        return [{ action: "left_click_drag", start_coordinate: start.coordinate, ...rest[0] }];
      const moves = rest.map((point) => ({ action: "mouse_move", ...point }) as const);
      return [{ action: "left_mouse_down", ...start }, ...moves, { action: "left_mouse_up", text }];
    }
    case "scroll":
      return (
        [
          [action.scroll_y, action.scroll_y < 0 ? "up" : "down"],
          [action.scroll_x, action.scroll_x < 0 ? "left" : "right"],
        ] as const
      ).map(([pixels, scroll_direction]) => {
        const scroll_amount = Math.ceil(Math.abs(pixels) / PIXELS_PER_WHEEL_CLICK);
        return { action: "scroll", scroll_direction, scroll_amount, ...at(action) };
      });
    case "keypress":
      return [{ action: "key", text: chordOf(action.keys) }];
    case "type":
      return [{ action: "type", text: action.text }];
    case "wait":
      return [{ action: "wait", duration: 1 }];
    case "screenshot":
      return [];
  }
}

/** @example const computer = await openAiComputer(box); // tools: [computer.tool], then computer.run(item) */
export async function openAiComputer(
  { desktop }: { desktop: Desktop },
  { settleSeconds = SETTLE_SECONDS }: ComputerOptions = {},
): Promise<OpenAiComputer> {
  const { width, height } = await desktop.size();
  return {
    tool: { type: "computer" },
    previewTool: { type: "computer_use_preview", environment: "linux", display_width: width, display_height: height },
    async run({ call_id, action, actions = action ? [action] : [] }, options = {}) {
      const own = actions.flatMap(fromOpenAi);
      if (own.length > 0) own.push({ action: "wait", duration: settleSeconds });
      const { screenshot } = await desktop.act(own, { ...options, screenshot: true });
      const output = { type: "computer_screenshot", image_url: `data:image/png;base64,${screenshot}` } as const;
      return { type: "computer_call_output", call_id, output };
    },
  };
}
