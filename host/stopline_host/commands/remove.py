from stopline_host.commands.shared import Every, Port
from stopline_host.wording import count


def remove(port: Port = None, every: Every = False) -> None:
    """Take Stopline off a board. Your own files and the runs stay."""
    from stopline_host.board.remove import remove_from
    from stopline_host.commands.console import serve
    from stopline_host.commands.ports import choose_ports, reach

    def remove_at(name: str) -> None:
        with reach(name) as board:
            removed = remove_from(board)
        done = "is removed" if removed.found else "was not on it"
        print(f"Board {board.id} on {name}: Stopline {done}.")
        if removed.restored:
            print("Your main.py is back. It starts at the next reset, and nothing guards it.")
        if removed.left:
            print(f"These are yours, so they stay: {', '.join(removed.left)}.")
        if removed.runs:
            print(f"It still holds {count(removed.runs, 'run')}; `stopline pull` fetches those.")

    serve(choose_ports(port, every), remove_at)
