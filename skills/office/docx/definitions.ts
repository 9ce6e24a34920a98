// The styles and list definitions of a document that is being written.

export const NAMESPACE = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"';
/** A list has this many levels. */
export const LEVELS = 9;
/** In twentieths of a point, as all lengths are. */
export const INDENT = 480;

const HEADING_HALF_POINTS = [36, 30, 26, 24, 22, 22];
const BULLETS = ["•", "◦", "▪"];
const MONOSPACE = '<w:rFonts w:ascii="Consolas" w:hAnsi="Consolas" w:cs="Consolas"/><w:sz w:val="20"/>';

export interface List {
  isOrdered: boolean;
  start: number;
  level: number;
}

/** The names are those of Word's own styles, so that its outline and tables of contents know them. */
export function stylesXml(): string {
  const headings = HEADING_HALF_POINTS.map((size, level) =>
    paragraphStyle(
      `Heading${level + 1}`,
      `heading ${level + 1}`,
      `<w:keepNext/><w:spacing w:before="280" w:after="120"/><w:outlineLvl w:val="${level}"/>`,
      `<w:b/><w:sz w:val="${size}"/>`,
    ),
  );
  const borders = ["top", "left", "bottom", "right", "insideH", "insideV"].map(
    (side) => `<w:${side} w:val="single" w:sz="4" w:space="0" w:color="999999"/>`,
  );
  return [
    `<w:styles ${NAMESPACE}><w:docDefaults>`,
    '<w:rPrDefault><w:rPr><w:rFonts w:ascii="Calibri" w:hAnsi="Calibri" w:cs="Calibri"/><w:sz w:val="22"/></w:rPr></w:rPrDefault>',
    '<w:pPrDefault><w:pPr><w:spacing w:after="140" w:line="264" w:lineRule="auto"/></w:pPr></w:pPrDefault>',
    "</w:docDefaults>",
    '<w:style w:type="paragraph" w:default="1" w:styleId="Normal"><w:name w:val="Normal"/><w:qFormat/></w:style>',
    ...headings,
    paragraphStyle("ListParagraph", "List Paragraph", "<w:contextualSpacing/>", ""),
    paragraphStyle("Quote", "Quote", `<w:ind w:left="${INDENT}"/>`, '<w:color w:val="555555"/>'),
    paragraphStyle("HTMLPreformatted", "HTML Preformatted", "", MONOSPACE),
    paragraphStyle("TableText", "Table Text", '<w:spacing w:before="40" w:after="40"/>', ""),
    characterStyle("HTMLCode", "HTML Code", MONOSPACE),
    characterStyle("Hyperlink", "Hyperlink", '<w:color w:val="0563C1"/><w:u w:val="single"/>'),
    `<w:style w:type="table" w:styleId="TableGrid"><w:name w:val="Table Grid"/><w:tblPr><w:tblBorders>${borders.join("")}</w:tblBorders>`,
    '<w:tblCellMar><w:left w:w="108" w:type="dxa"/><w:right w:w="108" w:type="dxa"/></w:tblCellMar></w:tblPr></w:style>',
    "</w:styles>",
  ].join("");
}

/** Each list gets a numbering of its own, counted from 1, so that none goes on from the last. */
export function numberingXml(lists: List[]): string {
  const definitions = [false, true].map((isOrdered) => {
    const levels = Array.from({ length: LEVELS }, (_, level) => {
      const [format, text] = isOrdered ? ["decimal", `%${level + 1}.`] : ["bullet", BULLETS[level % 3]];
      return `<w:lvl w:ilvl="${level}"><w:start w:val="1"/><w:numFmt w:val="${format}"/><w:lvlText w:val="${text}"/><w:lvlJc w:val="left"/><w:pPr><w:ind w:left="${INDENT * (level + 1)}" w:hanging="360"/></w:pPr></w:lvl>`;
    });
    return `<w:abstractNum w:abstractNumId="${Number(isOrdered)}"><w:multiLevelType w:val="hybridMultilevel"/>${levels.join("")}</w:abstractNum>`;
  });
  const numberings = lists.map(
    ({ isOrdered, start, level }, index) =>
      `<w:num w:numId="${index + 1}"><w:abstractNumId w:val="${Number(isOrdered)}"/><w:lvlOverride w:ilvl="${level}"><w:startOverride w:val="${start}"/></w:lvlOverride></w:num>`,
  );
  return `<w:numbering ${NAMESPACE}>${definitions.join("")}${numberings.join("")}</w:numbering>`;
}

/** Without it, Word opens the file in its mode for documents from 2007. */
export function settingsXml(): string {
  return `<w:settings ${NAMESPACE}><w:compat><w:compatSetting w:name="compatibilityMode" w:uri="http://schemas.microsoft.com/office/word" w:val="15"/></w:compat></w:settings>`;
}

function paragraphStyle(id: string, name: string, paragraph: string, run: string): string {
  return `<w:style w:type="paragraph" w:styleId="${id}"><w:name w:val="${name}"/><w:basedOn w:val="Normal"/><w:qFormat/><w:pPr>${paragraph}</w:pPr><w:rPr>${run}</w:rPr></w:style>`;
}

function characterStyle(id: string, name: string, run: string): string {
  return `<w:style w:type="character" w:styleId="${id}"><w:name w:val="${name}"/><w:rPr>${run}</w:rPr></w:style>`;
}
