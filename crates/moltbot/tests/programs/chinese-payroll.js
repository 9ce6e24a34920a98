const fs = require('fs');

fs.writeFileSync('工资.csv', '姓名,部门,工资\n张伟,研发,18500\n王芳,市场,12300.5\n李娜,研发,21000\n陈杰,财务,9800\n阿里木,市场,15000\n');
const staff = fs.readFileSync('工资.csv', 'utf8').trim().split('\n').slice(1).map((line) => {
  const [姓名, 部门, 工资] = line.split(',');
  return { 姓名, 部门, 工资: Number(工资) };
});
staff.sort((a, b) => a.姓名.localeCompare(b.姓名, 'zh-CN'));
console.table(staff);
const total = staff.reduce((sum, person) => sum + person.工资, 0);
console.log('合计：' + total.toLocaleString('zh-CN', { style: 'currency', currency: 'CNY' }));
console.log('全年约', new Intl.NumberFormat('zh-CN', { notation: 'compact', maximumFractionDigits: 1 }).format(total * 12));
const payday = new Date('2024-09-10T01:30:00Z');
console.log(payday.toLocaleString('zh-CN', { timeZone: 'Asia/Shanghai' }));
console.log(payday.toLocaleDateString('zh-CN', { timeZone: 'Asia/Shanghai', year: 'numeric', month: 'long', day: 'numeric', weekday: 'long' }));
