import { parseArgs } from 'node:util';
import process from 'node:process';
import os from 'node:os';

const [input = 'data.csv'] = process.argv.slice(2);
const { values, positionals } = parseArgs({
  args: ['--limit', '5', '-v', input],
  options: { limit: { type: 'string' }, verbose: { type: 'boolean', short: 'v' }, out: { type: 'string', default: 'out.csv' } },
  allowPositionals: true,
});
console.log({ ...values }, positionals);
console.log(process.env.REPORT_TITLE ?? 'Untitled', typeof os.homedir(), process.platform === os.platform(), typeof process.hrtime.bigint());
if (!values.verbose) process.exitCode = 2;
