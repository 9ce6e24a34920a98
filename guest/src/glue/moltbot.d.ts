// biome-ignore-all lint/suspicious/noExplicitAny: parsed data is as free as what JSON.parse gives.

/**
 * The library for glue work: `import { glob, grep, jq, csv } from "moltbot"`.
 * Every function returns its result at once, so `await` is harmless and never needed.
 * `parse` takes content; `read` and `write` take a path. Relative paths start at `process.cwd()`.
 */
declare module "moltbot" {
  /** Text, or a file's bytes such as a Buffer. */
  export type Content = string | Uint8Array | ArrayBuffer;

  export interface WalkOptions {
    /** Where relative paths start, in arguments and results. */
    cwd?: string;
    /** Globs to leave out. One without a slash, such as "node_modules", matches a name at any depth. */
    ignore?: string | string[];
    /** Also take names that start with a dot. `.git` is entered only when named. */
    dot?: boolean;
  }

  /** The sorted paths of the files that match, as in `glob("notes/*.{md,txt}")`. `**` spans folders. */
  export function glob(
    pattern: string | string[],
    options?: WalkOptions & { /** Also give folders. */ folders?: boolean; ignoreCase?: boolean },
  ): string[];

  export interface GrepOptions extends WalkOptions {
    /** Search only files that match, as in "*.ts". */
    glob?: string | string[];
    ignoreCase?: boolean;
    /** The pattern is plain text. */
    fixed?: boolean;
    /** Match whole words only. */
    word?: boolean;
    /** Give the lines that do not match. */
    invert?: boolean;
    /** How many lines to give in `before` and `after`. */
    context?: number;
    /** Stop after this many matches in all. */
    limit?: number;
  }

  export interface Match {
    path: string;
    /** From 1. */
    line: number;
    /** The line, without its ending. */
    text: string;
    before?: string[];
    after?: string[];
  }

  /**
   * The matching lines in files, folders or globs, by default ".". The pattern has no look-around or backreferences.
   * Binary files are passed over. So are unreadable ones, with a note on stderr.
   */
  export function grep(pattern: string | RegExp, paths?: string | string[], options?: GrepOptions): Match[];
  export function grep(pattern: string | RegExp, options: GrepOptions): Match[];

  /**
   * Runs a jq filter on a value, or on JSON or JSON Lines given as text or bytes, which is the fastest.
   * `jq` gives the filter's one output, and fails if there are several: write "[.[] | .name]", or use `jq.all`.
   */
  export const jq: {
    <T = any>(filter: string, input: unknown, options?: JqOptions): T;
    /** Every output. */
    all<T = any>(filter: string, input: unknown, options?: JqOptions): T[];
  };

  export interface JqOptions {
    /** Values for `$name`. */
    args?: Record<string, unknown>;
    /** Read all inputs into one array. */
    slurp?: boolean;
  }

  export interface CsvReadOptions {
    /** For bytes that are not UTF-8 and have no byte order mark, as in "gbk" or "windows-1252". */
    encoding?: string;
    /** By default the one of , ; tab and | that the file uses. */
    delimiter?: string;
    /** Lines to pass over first, such as a title above the header. */
    skipLines?: number;
    /** `false` gives every row as an array, the first too. */
    header?: boolean;
    /** Give only these columns, which is faster. */
    columns?: string[];
    /** Columns to give as numbers, or null where empty. A cell that is no number is an error. */
    numbers?: string[];
    /** The decimal mark in `numbers`. Naming it allows thousands marks, as in 1.234,50. */
    decimal?: "." | ",";
  }

  export interface CsvWriteOptions {
    delimiter?: string;
    /** The keys to write, in order. By default every key of any row. */
    columns?: string[];
    /** `false` leaves out the line of keys. */
    header?: boolean;
    /** Let text such as "=A1" act as a formula. By default a ' before it keeps it text. */
    formulas?: boolean;
    /** Start with a byte order mark, without which Excel misreads text that is not ASCII. */
    bom?: boolean;
  }

  /** Rows are objects keyed by the header, and cells are strings. Blank rows are dropped. */
  export const csv: {
    parse(content: Content, options: CsvReadOptions & { header: false }): string[][];
    parse(content: Content, options?: CsvReadOptions): Record<string, any>[];
    read(path: string, options: CsvReadOptions & { header: false }): string[][];
    read(path: string, options?: CsvReadOptions): Record<string, any>[];
    /** Takes objects or arrays. */
    stringify(rows: object[], options?: CsvWriteOptions): string;
    write(path: string, rows: object[], options?: CsvWriteOptions): void;
  };

  export const yaml: {
    parse<T = any>(content: Content): T;
    /** Each of several documents. */
    parseAll<T = any>(content: Content): T[];
    stringify(value: unknown): string;
  };

  /** Names are as written, with their prefix: "w:p". Text is a string. Order and whitespace are kept. */
  export interface XmlElement {
    name: string;
    attributes: Record<string, string>;
    children: (XmlElement | string)[];
  }

  export interface XmlInput {
    name: string;
    /** Those that are undefined are left out. */
    attributes?: Record<string, string | number | boolean | undefined>;
    children?: (XmlInput | string)[];
  }

  export const xml: {
    /** The root element. Comments and processing instructions are dropped. */
    parse(content: Content): XmlElement;
    /** Escapes text and adds no whitespace. Starts with `<?xml …?>` unless `declaration` is false. */
    stringify(root: XmlInput, options?: { declaration?: boolean }): string;
    /** The elements of this name at any depth below `root`, in order. */
    findAll(root: XmlElement, name: string): XmlElement[];
    /** The first of those. */
    find(root: XmlElement, name: string): XmlElement | undefined;
    /** All the text inside, joined. */
    text(node: XmlElement | string | undefined): string;
  };

  /** An archive is a path or bytes. `encoding` is that of names which are not UTF-8, as in "gbk". */
  export const zip: {
    /** Makes an archive in memory, of files by name, in order. */
    pack(files: Record<string, Content>): Uint8Array;
    /** An archive's files by name, as Buffers. */
    unpack(archive: Content, options?: { encoding?: string }): Record<string, Uint8Array>;
    list(archive: Content, options?: { encoding?: string }): { name: string; size: number }[];
    /** Writes an archive of files, folders or globs, named from `cwd`. Gives the names. */
    create(path: string, sources: string | string[], options?: WalkOptions): string[];
    /** Writes an archive's files into a folder, and nowhere else. Gives their paths. */
    extract(archive: Content, folder: string, options?: { encoding?: string; overwrite?: boolean }): string[];
  };

  /** These give Buffers. */
  export function gzip(content: Content): Uint8Array;
  export function gunzip(bytes: Uint8Array | ArrayBuffer): Uint8Array;

  export type Algorithm = "md5" | "sha1" | "sha256" | "sha512";
  /** In hex. By default SHA-256. */
  export function hash(content: Content, algorithm?: Algorithm): string;
  export function hashFile(path: string, algorithm?: Algorithm): string;

  /** A unified diff of two texts, or "" if they are the same. `from` and `to` name them in its header. */
  export function diff(
    before: Content,
    after: Content,
    options?: { from?: string; to?: string; context?: number },
  ): string;

  /** A page as plain text, with Markdown's headings and lists. `links` lists their addresses at the end. */
  export function htmlToText(html: Content, options?: { links?: boolean; encoding?: string }): string;
  /** The text of a PDF, given as a path or bytes, with "\f" between pages. Scanned pages have none. */
  export function pdfToText(pdf: Content): string;
}
