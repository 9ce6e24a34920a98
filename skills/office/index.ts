// What programs import as "moltbot/office". SKILL.md is its manual.

import { readDocument } from "./docx/read.ts";
import { writeDocument } from "./docx/write.ts";
import { readWorkbook } from "./xlsx/read.ts";
import { writeWorkbook } from "./xlsx/write.ts";

export const docx = { read: readDocument, write: writeDocument };
export const xlsx = { read: readWorkbook, write: writeWorkbook };
