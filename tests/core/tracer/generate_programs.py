"""Prints random programs with what CPython makes of them: generate_programs.py SEED COUNT

A line holds the program, with ¶ for its line breaks, a tab, and the repr() of its variable `r` or
"raises". Operands are sometimes of the wrong type, as that is where interpreters differ.
"""

import math
import random
import re
import sys
import warnings

# In a form, a capital letter in angle brackets is any expression of that kind.
LEAVES = {
    "I": ["0", "1", "2", "3", "-1", "-3", "7", "10", "True", "0x1f"],
    "F": ["0.0", "0.1", "2.5", "-1.5", "1e-7", "3.0", "1e17"],
    "B": ["True", "False"],
    "S": ["''", "'a'", "'ab'", "'a,b'", '"B\'"', "'x' 'y'", "'12'"],
    "L": ["[]", "[1]", "[0, 1, 2]", "[3, -1, 3, 2]"],
    "T": ["()", "(1,)", "(0, 1, 2)", "(2, 1)"],
    "D": ["{}", "{1: 2}", "{0: 1, 2: 3, 0: 4}", "dict(a=1)"],
    "Q": ["range(3)", "range(5, 0, -2)", "[0, 1, 2]", "(1, 2)"],
    "E": ["set()", "{1}", "{1, 2, 1}"],
}
FORMS = {
    "I": """<I> + <I>; <I> - <I>; <I> * <I>; <I> // <I>; <I> % <I>; <I> & <I>; <I> | <I>; <I> ^ <I>;
        <I> >> 1; <I> << 2; <I> ** 2; -<I>; +<I>; ~int(<I>); abs(<I>); len(<L>); len(<S>); len(<D>);
        len(<E>); sum(<Q>); min(<Q>); max(<I>, <I>); max(<Q>, key=lambda v: -v, default=9);
        <L>[<I>];
        <T>[<I>]; <D>[<I>]; <D>.get(<I>, 5); int(<F>); round(<F>); <I> if <B> else <I>; <I> or <I>;
        <I> and <I>; <L>.count(<I>); <L>.index(<I>); next(iter(<Q>), 8); math.floor(<F>); int(<S>);
        (lambda a, *b, c=2: a * c + len(b))(*<T>); (w := <I>) + w; math.prod(<Q>)""",
    "F": """<F> + <I>; <F> * <F>; <I> / <I>; <F> // <F>; <F> % <F>; <I> % <F>; <I> ** -1;
    <F> ** <F>;
        -<F>; abs(<F>); float(<I>); math.sqrt(<F>); min(<F>, <I>)""",
    "B": """<I> < <I> <= <I>; <F> >= <I>; <A> == <A>; <A> != <A>; <Q> == <Q>; <L> < <L>; <T> >= <T>;
        <S> < <S>; <D> == <D>; <E> == <E>; <I> in <Q>; <I> not in <D>; <S> in <S>; <I> in <E>;
        not <A>; bool(<A>); <B> & <B>; <A> is None; <L> is <L>; all(v > <I> for v in <Q>);
        any(1 // v for v in <Q>); <S>.startswith(<S>); <D>.keys() == <E>; <D>.values() == <L>;
        isinstance(<A>, (int, list)); isinstance(<A>, tuple | dict); <T> in [<T>, <L>]""",
    "S": """<S> + <S>; <S> * <I>; <S>[<I>]; <S>[::-1]; str(<A>); <S>.upper(); <S>.join(<S>);
        <S>.replace(<S>, <S>); f'{3}-{{}}{1 + 2.0!r}' + <S>""",
    "L": """<L> + <L>; <L> * <I>; <I> * <L>; list(<Q>); <L>[<I>:]; <L>[:<I>]; <L>[<I>:<I>:<I>];
        [v * 2 for v in <Q> if v != <I>]; [u + v for u in <Q> if u if u < 5 for v in <Q>];
        sorted(<Q>, reverse=<B>); sorted(<Q>, key=lambda v: v % 2); sorted(<E>); [*<Q>, <I>];
        list(<D>.items()); list(zip(<Q>, <Q>)); list(enumerate(<Q>, <I>)); <S>.split(',')""",
    "T": "<T> + <T>; tuple(<Q>); (<I>, <I>); divmod(<I>, <I>); <T>[<I>:]",
    "D": """{<I>: <I>, **<D>}; <D> | <D>; {v: <I> for v in <Q>}; dict(zip(<Q>, <Q>));
        dict.fromkeys(<Q>, <I>)""",
    "Q": """<L>; <T>; range(<I> % 9); range(<I> % 9, <I> % 9, <I>); reversed(<L>); <D>.keys();
        <D>.values(); (v + 1 for v in <Q>); map(abs, <Q>); filter(None, <Q>); range(6)[<I>:]""",
    "E": "set(<Q>); <E> | <E>; <E> & <E>; <E> - <E>; {v % 2 for v in <Q>}; {<I>, <I>}",
}
STATEMENTS = """a.append(<I>); a.extend(<Q>); a.insert(<I>, <I>); n += a.pop(); a.remove(<I>);
    b = a;
    b = a.copy(); b += <Q>; b = b + <L>; a[<I>] = n; del a[<I>]; a.sort(); a.reverse(); d[<I>] = n;
    n = d.pop(<I>, 0); n = d.setdefault(<I>, 4); d.update(<D>); d |= <D>; n, *b = a; n = bump();
    for v in a:¶ if len(a) > 5: break¶ a.append(v)¶else: n -= 1;
    while n < <I> % 7:¶ n += 2¶ if n % 3: continue¶ b.append(n);
    try: n = d[<I>]¶except KeyError: n = a[<I>]¶else: n += 1¶finally: b.append(0);
    try: n //= <I>¶except (IndexError, ZeroDivisionError): n = 9;
    g = iter(a)¶b = [next(g, 0), *g, *g]; b.append(P(n) == P(<I>, y=[]))"""
START = """from dataclasses import dataclass, field¶@dataclass¶class P:¶ x: int¶ y: list = field(\
default_factory=list)¶def bump():¶ global n¶ n += 1¶ return n * 2¶a, b, d, n = <L>, <L>, <D>, 0¶"""


def choices(text):
    return [form.strip() for form in text.split(";")]


def expression(kind, depth):
    if kind == "A" or random.random() < 0.04:
        kind = random.choice("IFBSLTDEQ" if kind == "A" else "IFSLT")
    if depth == 0 or random.random() < 0.25:
        return f"({random.choice(LEAVES[kind])})"
    return f"({filled(random.choice(choices(FORMS[kind])), depth - 1)})"


def filled(form, depth):
    return re.sub("<([A-Z])>", lambda kind: expression(kind[1], depth), form)


def program():
    if random.random() < 0.8:
        return "r = " + expression(random.choice("IIFBBSLLT"), 3)
    body = "¶".join(random.choices(choices(STATEMENTS), k=4))
    return filled(START + body, 1) + "¶r = a, b, list(d.items()), n"


def main(seed, count):
    random.seed(seed)
    warnings.simplefilter("ignore")
    sys.stdout.reconfigure(encoding="utf-8")
    for _ in range(count):
        source, names = program(), {"math": math, "__name__": "__main__"}
        try:
            exec(source.replace("¶", "\n"), names)
            result = repr(names["r"])
        except SyntaxError:  # such as `:=` in what a comprehension loops over
            continue
        except Exception:
            result = "raises"
        print(source, result, sep="\t")


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
