import { writeFileSync } from 'node:fs';
import type { PathLike } from 'node:fs';

enum Priority { Low, Normal, Urgent = 10 }
namespace Task {
  export const describe = (task: Task): string => `#${task.id} ${task.title} (${Priority[task.priority]})`;
}
interface Task { id: number; title: string; priority: Priority }
type Event = { kind: 'add'; task: Task } | { kind: 'remove'; id: number };

abstract class Store<T extends { id: number }> implements Iterable<T> {
  protected readonly items = new Map<number, T>();
  *[Symbol.iterator](): Iterator<T> {
    yield* this.items.values();
  }
  pluck<K extends keyof T>(key: K): T[K][] {
    return [...this].map((item) => item[key]);
  }
  save(file: PathLike): void {
    writeFileSync(file, JSON.stringify([...this]));
  }
}
class Board extends Store<Task> {
  apply(event: Event): void {
    if (event.kind === 'add') this.items.set(event.task.id, event.task);
    else this.items.delete(event.id);
  }
}
const board = new Board();
(['Buy milk', 'File taxes', 'Water plants'] as const).forEach((title, id) => board.apply({ kind: 'add', task: { id, title, priority: id === 1 ? Priority.Urgent : Priority.Low } }));
board.apply({ kind: 'remove', id: 0 });
console.log(Priority, board.pluck('title'), [...board].map(Task.describe));
console.log(board);
board.save('board.json');
