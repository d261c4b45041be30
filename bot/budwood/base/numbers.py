"""Numbers as reports give them."""


def percent(score: float) -> str:
    """Round a score, but never to a 0% or 100% that it is not."""
    rounded = round(score * 100)
    return f"{min(99, max(1, rounded)) if 1e-9 < score < 1 - 1e-9 else rounded}%"


def signed(number: float, digits: int = 0) -> str:
    return f"{number:+,.{digits}f}" if round(number, digits) else "0"


def p_value(p: float) -> str:
    return "p < 0.0001" if p < 0.0001 else f"p = {p:.2g}"


def dollars(usd: float) -> str:
    return "under $0.01" if 0 < usd < 0.01 else f"${usd:,.2f}"


def roughly(number: int) -> str:
    return f"{int(float(f'{number:.2g}')):,}"
