// Lists the open tasks in a JSON file, then asks git about the workspace and copes with a refusal.
//
//     moltbot run examples/open-tasks.mbt -- tasks.json

fn main raise {
  let path = @moltbot.args().get(0).unwrap_or("tasks.json")
  guard @json.parse(@moltbot.read_text(path)) is { "tasks": Array(tasks), .. } else {
    fail("\{path} has no list of tasks")
  }
  for task in tasks {
    match task {
      { "done": True, .. } => ()
      { "title": String(title), "due": String(due), .. } => println("\{title}, by \{due}")
      { "title": String(title), .. } => println(title)
      _ => @moltbot.eprintln("skipped \{task.stringify()}")
    }
  }
  try Cmd("git", ["status"]).output() catch {
    @moltbot.Failed(code="EACCES", message~) => println("git was refused: \{message}")
    error => raise error
  } noraise {
    status => println(status.stdout)
  }
}
