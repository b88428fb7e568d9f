/** Above this many sealed layers, some are merged into the head while the guest runs. */
export const TIDY_LAYERS = 8;
/** At this many, a save waits for that. */
export const MAX_LAYERS = 16;

/**
 * How many sealed layers to keep, counting from the lowest, given their sizes. A layer stays only if it is much larger than
 * all above it, so that the same data is seldom copied twice. Layers that hold the disk twice over all go.
 */
export function layersToKeep(sizes: number[], diskBytes: number): number {
  const above = (index: number): number => sizes.slice(index + 1).reduce((sum, size) => sum + size, 0);
  if (above(-1) > 2 * diskBytes) return 0;
  if (sizes.length <= TIDY_LAYERS) return sizes.length;
  return sizes.findIndex((size, index) => size <= 2 * above(index) || index === TIDY_LAYERS / 2);
}
