import { writeFileSync } from 'node:fs';

enum Currency { USD = 'USD', EUR = 'EUR', JPY = 'JPY', INR = 'INR', BRL = 'BRL' }
const locales: Record<Currency, string> = { USD: 'en-US', EUR: 'de-DE', JPY: 'ja-JP', INR: 'en-IN', BRL: 'pt-BR' };

class Invoice {
  private lines: { cents: number; quantity: number }[] = [];
  constructor(public readonly currency: Currency, private readonly taxRate = 0.19) {}
  add(cents: number, quantity = 1): this {
    this.lines.push({ cents, quantity });
    return this;
  }
  get total(): number {
    return Math.round(this.lines.reduce((sum, line) => sum + line.cents * line.quantity, 0) * (1 + this.taxRate)) / 100;
  }
  toString(): string {
    return new Intl.NumberFormat(locales[this.currency], { style: 'currency', currency: this.currency }).format(this.total);
  }
}
const invoices = Object.values(Currency).map((currency) => new Invoice(currency).add(12_345_678, 2).add(-1999));
console.log(invoices[0]);
console.log(invoices.join('\n'));
writeFileSync('totals.txt', invoices.map(String).join('\n'));
