// Node before 22.15 runs the hooks of its loader in a thread of their own, which starts from this file.
import additions from "./additions.cjs";

export async function load(url, context, nextLoad) {
  return additions.withAdditionLoaded(url, await nextLoad(url, context));
}
