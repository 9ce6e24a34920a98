const rows = [{ email: 'ann@example.com', age: 31 }, { email: 'nope', age: -2 }];
const problems = rows.flatMap((row, i) => [!row.email.includes('@') && `row ${i + 1}: bad email`, row.age < 0 && `row ${i + 1}: bad age`]).filter(Boolean);
if (problems.length) {
  console.log(problems.join('\n'));
  console.error(`${problems.length} problems`);
  process.exit(1);
}
console.log('all valid');
