from referee.bot import run

run(lambda turn: "ZZ" if turn.view["seat"] == 0 else turn.legal[0])
