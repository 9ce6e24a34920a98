/** A skill as the text of one CommonJS file. `crates/sandbox/build.rs` makes it. */
declare module "skill:*" {
  const source: string;
  export default source;
}
