import { Buffer } from 'node:buffer';
import { createHmac, randomUUID } from 'node:crypto';

const encode = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');
const body = `${encode({ alg: 'HS256' })}.${encode({ name: '小明', exp: 1735689600 })}`;
const token = `${body}.${createHmac('sha256', 'example').update(body).digest('base64url')}`;
console.log(token);
const claims = JSON.parse(Buffer.from(token.split('.')[1], 'base64').toString());
console.log(claims, new Date(claims.exp * 1000));
console.log(btoa('user:pass'), atob('aGVsbG8='), new TextEncoder().encode('é€'), /^[0-9a-f-]{36}$/.test(randomUUID()));
