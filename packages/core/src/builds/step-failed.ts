import { ServiceError } from "@kilnbox/errors";

/** `step` is the caller's name for what failed, such as "Line 3 of the Dockerfile". */
export const describeFailure = (step: string, output: string): string => `${step} failed. The log ends:\n${output}`;

export class StepFailed extends ServiceError {
  readonly line: number | undefined;
  readonly output: string;

  constructor(line: number | undefined, output: string) {
    super("build_failed", describeFailure(line ? `Line ${line} of the Dockerfile` : "The build", output));
    this.line = line;
    this.output = output;
  }
}
