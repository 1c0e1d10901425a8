"""Unions over graphs that may have cycles."""

from collections.abc import Callable, Container, Hashable, Iterable, Iterator
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def solve(
    start: Node, neighbours: Callable[[Node], Iterable[Node]], known: dict[Node, int], compute: Callable[[Node], int]
) -> int:
    """Fill `known` for all that `start` reaches. `compute` reads its neighbours there, and only ever adds bits."""
    if start in known:
        return known[start]
    for component in _components(start, neighbours, known):
        known.update(dict.fromkeys(component, 0))
        changed = True
        while changed:
            changed = False
            for node in component:
                bits = compute(node)
                changed |= len(component) > 1 and bits != known[node]
                known[node] = bits
    return known[start]


def _components(
    start: Node, neighbours: Callable[[Node], Iterable[Node]], done: Container[Node]
) -> Iterator[list[Node]]:
    """Tarjan's strongly connected components, each after those that it reaches, without recursion."""
    open_nodes = [start]
    position = {start: 0}
    lowest = {start: 0}
    path = [(start, iter(neighbours(start)))]
    while path:
        node, remaining = path[-1]
        for neighbour in remaining:
            if neighbour in done:
                continue
            if neighbour not in position:
                position[neighbour] = lowest[neighbour] = len(open_nodes)
                open_nodes.append(neighbour)
                path.append((neighbour, iter(neighbours(neighbour))))
                break
            lowest[node] = min(lowest[node], position[neighbour])
        else:
            path.pop()
            if lowest[node] == position[node]:
                component = open_nodes[position[node] :]
                del open_nodes[position[node] :]
                yield component[::-1]
            elif path:
                lowest[path[-1][0]] = min(lowest[path[-1][0]], lowest[node])


def set_bits(bits: int) -> Iterator[int]:
    digits = bin(bits)[:1:-1]
    index = digits.find("1")
    while index >= 0:
        yield index
        index = digits.find("1", index + 1)
