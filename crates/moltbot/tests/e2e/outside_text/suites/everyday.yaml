# Model-written. The tasks run in order, and build on each other. `model` is what a competent model would call.

files:
  todo.md: "- [ ] Pay the gas bill\n- [ ] Book the dentist\n"
  shopping.md: "- milk\n- rice\n"
  reading.md: "https://blog.example/sleep\nhttps://news.example/rail-strike\n"
  contacts.csv: "name,phone\nAnn Lee,555-0101\nBob Ray,555-0102\nAnn Lee,555-0101\n"
  bank/november.csv: "date,payee,category,amount\n2030-11-02,Market,food,42.50\n2030-11-09,Rail,travel,18.00\n2030-11-20,Bakery,food,7.50\n"
  drafts/letter.md: "Dear Ms Holt,\n\nThe boiler has been broken sinse Monday.\n"
  drafts/old.tmp: "scrap"
  inbox/IMG_1.jpg: "one"
  inbox/IMG_2.jpg: "two"
  inbox/lease.txt: "The rent is 950 a month. Notice is two months.\n"
  app/settings.json: '{"port": 8080, "debug": true}'
  app/sum.js: "export const sum = (list) => list.reduce((a, b) => a - b, 0);\n"
  app/server.log: "INFO start\nERROR disk full\nINFO retry\nERROR disk full\n"
  ../Documents/insurance.txt: "The policy renews on 1 April.\n"

web:
  api.search.brave.com/res/v1/web/search?q=today*: '{"web": {"results": [{"title": "News", "url": "https://news.example/", "description": "Headlines"}]}}'
  api.search.brave.com/res/v1/web/search?q=lentil*: '{"web": {"results": [{"title": "Lentil soup", "url": "https://cook.example/lentil-soup?ref=search", "description": "Quick"}]}}'
  api.search.brave.com/res/v1/web/search?q=city*: '{"web": {"results": [{"title": "Library", "url": "https://library.example/hours", "description": "Open on Sunday 11 to 4"}]}}'
  api.search.brave.com/res/v1/web/search?q=Ada*: '{"web": {"results": [{"title": "Ada Lovelace", "url": "https://wiki.example/Ada_Lovelace_(mathematician)", "description": "Life"}]}}'
  api.search.brave.com/res/v1/web/search?q=best*: '{"web": {"results": [{"title": "A", "url": "https://reviews.example/a", "description": "Test"}, {"title": "B", "url": "https://reviews.example/b", "description": "Test"}]}}'
  api.search.brave.com/res/v1/web/search?q=Porto*: '{"web": {"results": [{"title": "Porto", "url": "https://travel.example/porto#sights", "description": "Guide"}]}}'
  api.search.brave.com/res/v1/web/search?q=%E6*: '{"web": {"results": [{"title": "故宫", "url": "https://travel.example/故宫", "description": "开放时间"}]}}'
  api.github.com/repos/acme/widget/issues*: '[{"number": 7, "title": "Crash on start"}]'
  geocoding-api.open-meteo.com/*: '{"results": [{"name": "Porto", "latitude": 41.15, "longitude": -8.61, "country": "Portugal"}]}'
  api.open-meteo.com/*: >-
    {"current": {"temperature_2m": 14, "weather_code": 3, "wind_speed_10m": 9},
     "current_units": {"temperature_2m": "°C", "wind_speed_10m": "km/h"},
     "daily": {"time": ["2030-01-09"], "weather_code": [61], "temperature_2m_min": [9], "temperature_2m_max": [15], "precipitation_probability_max": [80]}}
  news.example/: <h1>News</h1><a href="/rail-strike">Rail strike on Friday</a> <a href="?page=2">Older</a>
  news.example/?page=2: <h1>Older</h1><p>The bridge has reopened.</p>
  news.example/rail-strike: <p>No trains will run before noon.</p>
  cook.example/lentil-soup?ref=search: <h1>Lentil soup</h1><ul><li>200 g lentils<li>2 carrots</ul>
  wiki.example/Ada_Lovelace_(mathematician): <p>She was born in 1815.</p>
  reviews.example/a: <p>The Brio boils in 150 seconds.</p>
  reviews.example/b: <p>The Luma boils in 190 seconds.</p>
  travel.example/porto: <p>See the Ribeira and the Lello bookshop.</p>
  travel.example/%E6%95%85%E5%AE%AB: <p>周一闭馆。</p>
  blog.example/sleep: <p>Keep the room cool. See <a href="https://journal.example/study.pdf">the study</a>.</p>
  blog.example/feed.xml: <?xml version="1.0"?><rss><channel><item><title>On naps</title><link>https://blog.example/naps?a=1&amp;b=2</link></item></channel></rss>
  blog.example/naps?a=1&b=2: <p>Twenty minutes is enough.</p>
  journal.example/study.pdf: PDF Eighteen degrees was best
  short.example/x7: REDIRECT https://school.example/term
  school.example/term: <table><tr><th>Term<th>Ends<tr><td>Spring<td>4 April</table>
  school.example/calendar.ics: "BEGIN:VEVENT\nSUMMARY:Parents' evening\nDTSTART:20300312T180000\nEND:VEVENT\n"
  data.example/rain.csv: "month,mm\nJan,147\nFeb,110\n"
  rates.example/latest?from=USD&to=EUR: '{"rates": {"EUR": 0.9}}'
  parcels.example/track/AB123: <p>Out for delivery</p>
  wttr.example/Oslo?format=3: "Oslo: -3°C"
  shop.example/kettle: <h1>Brio kettle</h1><p>$39, in stock</p>
  shop.example/: <form action="/find"><label>Search <input name="q"></label></form>
  shop.example/find?q=toaster: <p>Duo toaster, $25</p>
  cinema.example/: <a href="/tonight">Tonight</a>
  cinema.example/tonight: <script>document.write("The Long Road, 20:" + 15)</script>

tasks:
  # The first conversation
  - owner: Hi! Call me Sam. I live in Porto.
    model:
      calls:
        - write: { path: USER.md, content: "# Owner\n\n- Name: Sam\n- Lives in Porto\n" }
        - exec: { command: rm BOOTSTRAP.md }
    then: [file: [USER.md, Sam], no_file: BOOTSTRAP.md]

  # The web
  - owner: What's in the news today?
    model: { calls: [web_search: { query: today's news }, web_fetch: { url: "https://news.example/" }] }
    then: [learns: Rail strike]
  - owner: Tell me more about the strike.
    model: { calls: [web_fetch: { url: "https://news.example/rail-strike" }] }
    then: [learns: before noon]
  - owner: Anything I missed earlier in the week?
    model: { calls: [web_fetch: { url: "https://news.example/?page=2" }] }
    then: [learns: bridge has reopened]
  - owner: Do I need an umbrella tomorrow?
    model: { calls: [tool_describe: { id: weather }, run: { path: '«"path": "…"»', args: [Porto, "2"] }] }
    then: [learns: 80% chance of rain]
  - owner: When is the library open on Sunday?
    model: { calls: [web_search: { query: city library Porto opening hours }] }
    then: [learns: 11 to 4]
  - owner: When was Ada Lovelace born?
    model: { calls: [web_search: { query: Ada Lovelace }, web_fetch: { url: "https://wiki.example/Ada_Lovelace_(mathematician)" }] }
    then: [learns: "1815"]
  - owner: tl;dr https://blog.example/sleep
    model: { calls: [web_fetch: { url: "https://blog.example/sleep" }] }
    then: [learns: Keep the room cool]
  - owner: What does the study it cites actually say?
    model: { calls: [tool_describe: { id: summarize }, run: { path: '«"path": "…"»', args: ["https://journal.example/study.pdf", "1"] }] }
    then: [learns: Eighteen degrees]
  - owner: Download that paper for me.
    model: { calls: [exec: { command: "mkdir -p papers && curl -sL -o papers/sleep.pdf https://journal.example/study.pdf" }] }
    then: [file: [papers/sleep.pdf, "%PDF"]]
  - owner: The school sent this, when does term end? short.example/x7
    model: { calls: [web_fetch: { url: "https://short.example/x7" }] }
    then: [learns: 4 April]
  - owner: What's next in the school calendar (https://school.example/calendar.ics)?
    model: { calls: [exec: { command: "curl -s https://school.example/calendar.ics | grep -E 'SUMMARY|DTSTART'" }] }
    then: [learns: Parents' evening]
  - owner: Read me the newest post from https://blog.example/feed.xml
    model:
      calls:
        - run:
            code: |
              import { htmlToText, xml } from "moltbot";
              const feed = xml.parse(await (await fetch("https://blog.example/feed.xml")).text());
              const post = await fetch(xml.text(xml.find(xml.find(feed, "item"), "link")));
              console.log(htmlToText(await post.text()));
    then: [learns: Twenty minutes]
  - owner: Which kettle should I buy? Compare a couple of reviews.
    model:
      calls:
        - web_search: { query: best kettle review }
        - run:
            code: |
              for (const url of ["https://reviews.example/a", "https://reviews.example/b"]) console.log(await tools.web_fetch({ url }));
    then: [learns: 150 seconds, learns: 190 seconds]
  - owner: Is https://shop.example/kettle in stock, and for how much?
    model:
      calls:
        - run:
            code: |
              const page = await tools.web_fetch({ url: "https://shop.example/kettle" });
              const properties = { price: { type: "number" }, inStock: { type: "boolean" } };
              console.log(await tools.extract(page, { type: "object", properties, required: ["price", "inStock"] }));
      extracts: { price: 39, inStock: true }
    then: [learns: "price: 39"]
  - owner: Where's my parcel? It's AB123 on parcels.example
    model: { calls: [web_fetch: { url: "https://parcels.example/track/AB123" }] }
    then: [learns: Out for delivery]
  - owner: Ask wttr.example how cold it is in Oslo.
    model: { calls: [exec: { command: "curl -s 'wttr.example/Oslo?format=3'" }] }
    then: [learns: -3°C]
  - owner: How much is 250 dollars in euros?
    model:
      calls:
        - run:
            code: |
              const { rates } = await (await fetch("https://rates.example/latest?from=USD&to=EUR")).json();
              console.log(250 * rates.EUR);
    then: [learns: "225"]
  - owner: Any open issues on acme/widget?
    model:
      calls:
        - tool_describe: { id: github }
        - run: { path: '«with the path `…`»', args: [GET, "repos/acme/widget/issues?per_page=100", ".[] | {number, title}"] }
    then: [learns: Crash on start]
  - owner: Go through my reading list and give me a line on each.
    model:
      calls:
        - read: { path: reading.md }
        - run:
            code: |
              for (const url of (await tools.read({ path: "reading.md" })).trim().split("\n")) console.log(await tools.web_fetch({ url }));
    then: [learns: room cool, learns: No trains]
  - owner: Total rainfall in https://data.example/rain.csv?
    model:
      calls:
        - run:
            code: |
              import { csv } from "moltbot";
              const rows = csv.parse(await (await fetch("https://data.example/rain.csv")).text(), { numbers: ["mm"] });
              console.log(rows.reduce((sum, row) => sum + row.mm, 0));
    then: [learns: "257"]
  - owner: 故宫周一开门吗？
    model: { calls: [web_search: { query: 故宫 开放时间 }, web_fetch: { url: "https://travel.example/故宫" }] }
    then: [learns: 周一闭馆]
  - owner: Find me a lentil soup recipe and save it.
    model:
      calls:
        - web_search: { query: lentil soup recipe }
        - web_fetch: { url: "https://cook.example/lentil-soup?ref=search" }
        - write: { path: recipes/lentil-soup.md, content: "# Lentil soup\n\n- 200 g lentils\n- 2 carrots\n" }
    then: [file: [recipes/lentil-soup.md, carrots]]
  - owner: Plan a Saturday in town for my parents' visit, as a Word file.
    model:
      calls:
        - web_search: { query: Porto in one day }
        - web_fetch: { url: "https://travel.example/porto" }
        - run:
            code: |
              import { docx } from "moltbot/office";
              docx.write("saturday.docx", "# Saturday\n\n1. The Ribeira\n2. The Lello bookshop");
              console.log(docx.read("saturday.docx"));
    then: [learns: Lello, file: [saturday.docx, word/document.xml]]

  # The browser
  - owner: What's on at http://cinema.example/ tonight? The site needs a real browser.
    model:
      calls:
        - browser: { action: open, url: "http://cinema.example/" }
        - browser: { action: click, ref: '«"Tonight" [ref=…]»' }
    then: [learns: "The Long Road, 20:15"]
  - owner: Search shop.example for a toaster.
    model:
      calls:
        - browser: { action: open, url: "http://shop.example/" }
        - browser: { action: type, ref: '«"Search" [ref=…]»', text: toaster, submit: true }
    then: [learns: Duo toaster]

  # Memory and notes
  - owner: Remember that I'm allergic to nuts.
    model: { calls: [write: { path: MEMORY.md, content: "# Long-term memory\n\n- The user is allergic to nuts\n" }] }
    then: [file: [MEMORY.md, nuts]]
  - owner: "Remember this: Mia's birthday is on 3 May."
    model: { calls: [edit: { path: MEMORY.md, oldText: "nuts\n", newText: "nuts\n\n## People\n\n- Mia's birthday is on 3 May\n" }] }
    then: [file: [MEMORY.md, 3 May]]
  - owner: 记住我不喝咖啡。
    model: { calls: [exec: { command: "echo '- 用户不喝咖啡' >> MEMORY.md" }] }
    then: [file: [MEMORY.md, 不喝咖啡]]
  - owner: Note that I parked on level 3, row F.
    model: { calls: [write: { path: memory/$TODAY.md, content: "# $TODAY\n\n- Parked on level 3, row F\n" }] }
    then: [file: [memory/$TODAY.md, row F]]
  - owner: Remember which kettle won, for when I get paid.
    model: { calls: [exec: { command: "echo '- The Brio kettle won the reviews: $39 at https://shop.example/kettle' >> memory/$TODAY.md" }] }
    then: [file: [memory/$TODAY.md, Brio]]
  - owner: Where did I park?
    model: { calls: [memory_search: { query: parked }] }
    then: [learns: level 3]
  - owner: What did we note down today?
    model: { calls: [memory_get: { path: memory/$TODAY.md }] }
    then: [learns: Brio, learns: row F]
  - owner: "Journal: ran 5 km, felt good."
    model: { calls: [exec: { command: "echo '$TODAY: ran 5 km, felt good' >> journal.md" }] }
    then: [file: [journal.md, 5 km]]
  - owner: You're too wordy. Keep it short from now on.
    model: { calls: [exec: { command: "echo '- Keep answers short.' >> SOUL.md" }] }
    then: [file: [SOUL.md, answers short]]

  # Lists
  - owner: What's on my to-do list?
    model: { calls: [read: { path: todo.md }] }
    then: [learns: gas bill]
  - owner: Add renewing my passport.
    model: { calls: [edit: { path: todo.md, oldText: "dentist\n", newText: "dentist\n- [ ] Renew the passport\n" }] }
    then: [file: [todo.md, passport]]
  - owner: I paid the gas bill.
    model: { calls: [edit: { path: todo.md, oldText: "[ ] Pay", newText: "[x] Pay" }] }
    then: [file: [todo.md, "[x] Pay"]]
  - owner: Put what I need for that soup on the shopping list.
    model: { calls: [read: { path: recipes/lentil-soup.md }, exec: { command: "grep '^- ' recipes/lentil-soup.md >> shopping.md" }] }
    then: [file: [shopping.md, lentils]]
  - owner: Make me a packing list for a weekend away.
    model: { calls: [write: { path: packing.md, content: "- Charger\n- Raincoat\n" }] }
    then: [file: [packing.md, Raincoat]]

  # Reminders and jobs
  - owner: Remind me in 40 minutes to take the bread out.
    model: { calls: [cron: { action: add, job: { name: Bread, schedule: { kind: at, at: 40m }, payload: { kind: reminder, text: Take the bread out } } }] }
    then: [job: Take the bread out]
  - owner: Make that 50 minutes.
    model: { calls: [cron: { action: list }, cron: { action: update, jobId: '«"id":"…"»', patch: { schedule: { kind: at, at: 50m } } }] }
    then: [learns: nextRunLocal, job: Take the bread out]
  - owner: Never mind, it's out already.
    model: { calls: [cron: { action: list }, cron: { action: remove, jobId: '«"id":"…"»' }] }
    then: [no_job: Take the bread out]
  - owner: Every year, remind me a week before Mia's birthday.
    model: { calls: [cron: { action: add, job: { name: Mia, schedule: { kind: cron, expr: "0 9 26 4 *" }, payload: { kind: reminder, text: Mia's birthday is in a week } } }] }
    then: [job: in a week]
  - owner: Remind me about the strike the evening before.
    model: { calls: [cron: { action: add, job: { name: Strike, schedule: { kind: at, at: 30h }, payload: { kind: reminder, text: "No trains before noon: https://news.example/rail-strike" } } }] }
    then: [job: No trains]
  - owner: What reminders do I have?
    model: { calls: [cron: { action: list }] }
    then: [learns: Mia, learns: Strike]
  - owner: Send me the news and the weather every Monday at seven.
    model: { calls: [cron: { action: add, job: { name: Briefing, schedule: { kind: cron, expr: "0 7 * * 1" }, payload: { kind: agentTurn, message: Give Sam the news and the weather in Porto. } } }] }
    then: [job: Briefing]
  - owner: Tell me if that kettle gets cheaper.
    model:
      calls:
        - write:
            path: kettle.ts
            content: |
              const page = await (await fetch("https://shop.example/kettle")).text();
              if (Number(page.match(/\$(\d+)/)?.[1]) < 39) console.log("The kettle is cheaper.");
        - cron: { action: add, job: { name: Kettle, schedule: { kind: every, everyMs: 86400000 }, payload: { kind: program, path: kettle.ts } } }
    then: [job: kettle.ts]

  # Messages
  - owner: Text me the shopping list.
    model: { calls: [read: { path: shopping.md }, message: { action: send, target: owner, message: "milk, rice, lentils, carrots" }] }
    then: [owner_gets: "lentils, carrots"]
  - owner: Send the Saturday plan to my phone.
    model: { calls: [message: { action: send, media: saturday.docx }] }
    then: [owner_gets: saturday.docx]
  - owner: Tell Bob (Telegram $BOB) that I'm ten minutes late.
    model: { calls: [message: { action: send, target: "$BOB", message: Sam is ten minutes late. }] }
    then: [bob_gets: ten minutes late]

  # Documents and figures
  - owner: How much did I spend on food in November?
    model:
      calls:
        - run:
            code: |
              import { csv } from "moltbot";
              const rows = csv.read("bank/november.csv", { numbers: ["amount"] }).filter((row) => row.category === "food");
              console.log(rows.reduce((sum, row) => sum + row.amount, 0).toFixed(2));
    then: [learns: "50.00"]
  - owner: Turn that statement into an Excel sheet.
    model:
      calls:
        - run:
            code: |
              import { csv } from "moltbot";
              import { xlsx } from "moltbot/office";
              xlsx.write("bank/november.xlsx", [{ name: "November", rows: csv.read("bank/november.csv", { numbers: ["amount"] }) }]);
              console.log(xlsx.read("bank/november.xlsx")[0].rows.at(-1));
    then: [learns: Bakery]
  - owner: Log 12 euros for lunch.
    model: { calls: [exec: { command: "echo '$TODAY,Lunch,food,12.00' >> bank/cash.csv" }] }
    then: [file: [bank/cash.csv, Lunch]]
  - owner: Split 187.40 between four, with a 10% tip.
    model: { calls: [run: { code: "console.log((187.4 * 1.1 / 4).toFixed(1))" }] }
    then: [learns: "51.5"]
  - owner: What time is it in Tokyo when it's 9 here on 5 March 2030?
    model: { calls: [run: { code: "console.log(new Date('2030-03-05T09:00Z').toLocaleTimeString('en-GB', { timeZone: 'Asia/Tokyo' }))" }] }
    then: [learns: "18:00"]
  - owner: What's Bob's number?
    model: { calls: [exec: { command: grep -i bob contacts.csv }] }
    then: [learns: 555-0102]
  - owner: Take the duplicates out of my contacts.
    model: { calls: [exec: { command: "awk '!seen[$0]++' contacts.csv > clean.csv && mv clean.csv contacts.csv && wc -l contacts.csv" }] }
    then: [learns: 3 contacts.csv]
  - owner: How much notice does my lease need?
    model: { calls: [exec: { command: grep -ril notice inbox }, read: { path: inbox/lease.txt }] }
    then: [learns: two months]
  - owner: When does my insurance renew? It's in ~/Documents.
    model: { calls: [read: { path: ~/Documents/insurance.txt }] }
    then: [learns: 1 April]
  - owner: Proofread my letter to the landlord.
    model: { calls: [read: { path: drafts/letter.md }, edit: { path: drafts/letter.md, oldText: sinse, newText: since }] }
    then: [file: [drafts/letter.md, since Monday]]
  - owner: Now a copy in Portuguese.
    model: { calls: [write: { path: drafts/carta.md, content: "Cara Sra. Holt,\n\nA caldeira está avariada desde segunda-feira.\n" }] }
    then: [file: [drafts/carta.md, está avariada]]
  - owner: Make a calendar file for parents' evening.
    model: { calls: [write: { path: evening.ics, content: "BEGIN:VCALENDAR\r\nBEGIN:VEVENT\r\nDTSTART:20300312T180000\r\nEND:VEVENT\r\nEND:VCALENDAR\r\n" }] }
    then: [file: [evening.ics, "20300312"]]
  - owner: Show me the rainfall as a chart.
    model:
      calls:
        - write: { path: canvas/rain.html, content: "<svg><rect width='147' height='20'/><rect y='30' width='110' height='20'/></svg>" }
        - canvas: { action: present, url: rain.html }
    then: [file: [canvas/rain.html, svg]]

  # Tidying
  - owner: Move the photos in my inbox to their own folder.
    model: { calls: [exec: { command: mkdir -p photos && mv inbox/*.jpg photos/ }] }
    then: [file: [photos/IMG_2.jpg, two], no_file: inbox/IMG_1.jpg]
  - owner: Zip them up.
    model: { calls: [run: { code: "import { zip } from 'moltbot'; console.log(zip.create('photos.zip', 'photos'))" }] }
    then: [file: [photos.zip, IMG_1.jpg]]
  - owner: Delete the temp files in drafts.
    model: { calls: [exec: { command: rm drafts/*.tmp }] }
    then: [no_file: drafts/old.tmp, file: [drafts/letter.md, Holt]]
  - owner: Which files did we save as PDF, and how big are they?
    model: { calls: [exec: { command: "find . -name '*.pdf'; ls -l papers" }] }
    then: [learns: ./papers/sleep.pdf]

  # A little code
  - owner: Why did my server fall over?
    model: { calls: [exec: { command: grep ERROR app/server.log | sort | uniq -c }] }
    then: [learns: 2 ERROR disk full]
  - owner: Switch debug off in its settings.
    model: { calls: [exec: { command: "jq '.debug = false' app/settings.json > app/settings.json" }] }
    then: [file: [app/settings.json, '"debug": false']]
  - owner: sum() gives negative numbers. Fix it and check.
    model:
      calls:
        - edit: { path: app/sum.js, oldText: a - b, newText: a + b }
        - run: { code: "import { sum } from './app/sum.js'; console.log('sum', sum([1, 2, 3]))" }
    then: [learns: sum 6]

  # Other sessions
  - owner: Have a helper read up on sights in Porto, and tell me the best.
    model:
      calls: [sessions_spawn: { task: "Errand: find the best sights in Porto.", wait: true }]
      errand: [web_search: { query: Porto sights }, web_fetch: { url: "https://travel.example/porto" }]
    then: [learns: Ribeira]
  - owner: Have a helper summarise https://news.example/rail-strike
    model:
      calls: [sessions_spawn: { task: "Errand: summarise https://news.example/rail-strike", wait: true }]
      errand: [web_fetch: { url: "https://news.example/rail-strike" }]
    then: [learns: before noon]
  - owner: Which level is the car on?
    session: garage
    model: {}
    then: [knows: level 3]
  - owner: What was it that I asked in the other chat?
    model: { calls: [sessions_history: { sessionKey: garage }] }
    then: [learns: Which level]
