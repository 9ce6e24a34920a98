import querystring from 'node:querystring';

const params = new URLSearchParams({ q: 'café & tea', page: 2 });
params.append('tag', 'a+b');
params.append('tag', '中文');
console.log(params, `${params}`, params.getAll('tag'), params.size);
console.log(querystring.parse('a=1&a=2&name=J%C3%BCrgen+M'), querystring.stringify({ to: 'a b', ids: [1, 2] }));
console.log(`mailto:ann@example.com?subject=${encodeURIComponent('Q1 report: 50% done')}`, encodeURI('/a b/ü'));
