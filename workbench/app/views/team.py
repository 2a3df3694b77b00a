"""Team: accounts, the overlap between annotators, and how well they agree."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from ....corpus.errors import SlotsmithError
from ....corpus.reports import counted
from ....db.accounts import Account, Role
from ..markup import figures, hint, row, table, tag
from ..visit import Notice, Visit
from .parts import go, heading, line, panel, title


def show(visit: Visit) -> None:
    accounts = visit.project.accounts()
    title("Team", "Everyone gets different questions, except for the overlap that you choose.")
    if not accounts:
        with panel("first"):
            heading(
                "You work alone here",
                "To work with others, make your own account first. Then everyone signs in.",
            )
            _add_account(visit, first=True)
        return
    _agreement(visit)
    if visit.visitor.admin:
        with panel("accounts"):
            heading("Accounts", "Annotators label. Admins also import, export and delete.")
            _accounts(visit, accounts)
            _add_account(visit, first=False)
    _password(visit, accounts)


def _agreement(visit: Visit) -> None:
    project = visit.project
    agreement = project.agreement()
    shared = sum(pair.questions for pair in agreement.pairs)

    def figure(value: float | None, form: str) -> str:
        return "–" if value is None else format(value, form)

    if shared:
        st.html(
            figures(
                (
                    "Same answer",
                    figure(agreement.same_answer, ".0%"),
                    f"of {counted(shared, 'shared question')}",
                ),
                (
                    "Same intent",
                    figure(agreement.same_intent, ".0%"),
                    f"kappa {figure(agreement.intent_kappa, '.2f')}",
                ),
                ("Same mentions", figure(agreement.span_f1, ".2f"), "F1 between annotators"),
            )
        )
    if conflicts := project.status().conflicts:
        go(
            visit,
            "Review",
            f"Settle {counted(conflicts, 'conflict')}",
            primary=True,
            queue="conflict",
        )
    left, right = st.columns(2, gap="large")
    if agreement.decisions:
        left.html(
            table(
                ("Annotator", "Decisions"),
                ((name, f"{n:,}") for name, n in agreement.decisions.items()),
            )
        )
    if agreement.pairs:
        rows = (
            (f"{p.first} and {p.second}", f"{p.questions:,}", f"{p.agreed / p.questions:.0%}")
            for p in agreement.pairs
        )
        right.html(table(("Pair", "Shared questions", "Same answer"), rows))
    st.slider(
        "Overlap: the share of questions that a second person answers too",
        0,
        100,
        round(100 * project.overlap),
        5,
        format="%d%%",
        key="overlap",
        width=480,
        disabled=not visit.visitor.admin,
        on_change=visit.action(lambda: project.set_overlap(st.session_state.overlap / 100))
        if visit.visitor.admin
        else None,
        help="Agreement is measured on these, and different answers wait under Review's Conflicts.",
    )


def _accounts(visit: Visit, accounts: Sequence[Account]) -> None:
    project = visit.project
    for place, (name, role, _) in enumerate(accounts):
        other: Role = "annotator" if role == "admin" else "admin"
        with line(key=f"row-{place}"):
            st.html(row(tag("bdi.ss-strong", name), hint(role)))
            change = visit.action(partial(project.change_account, name, role=other))
            st.button(f"Make {other}", key=f"role-{name}", type="tertiary", on_click=change)
            if name != visit.visitor.name:
                with st.popover("Remove", type="tertiary", key=f"remove-{visit.round}-{name}"):
                    st.write("They can no longer sign in. Their decisions stay.")
                    remove = visit.action(partial(project.remove_account, name))
                    st.button(
                        "Remove for good", key=f"sure-{name}", type="primary", on_click=remove
                    )


def _add_account(visit: Visit, first: bool) -> None:
    def add() -> Notice:
        name, password = st.session_state["account-name"], st.session_state["account-password"]
        if first and password != st.session_state["account-again"]:
            raise SlotsmithError("The two passwords differ.")
        visit.project.add_account(name, password, "admin" if first else "annotator")
        return Notice(f"Added an account for {name}.")

    with st.form("account", border=False, clear_on_submit=True), line(vertical_alignment="bottom"):
        st.text_input("Name", key="account-name", autocomplete="off")
        st.text_input("Password", key="account-password", type="password")
        if first:
            st.text_input("Password again", key="account-again", type="password")
        st.form_submit_button(
            "Make my account" if first else "Add annotator",
            type="primary",
            on_click=visit.action(add),
        )


def _password(visit: Visit, accounts: Sequence[Account]) -> None:
    me = visit.visitor
    names = [
        me.name,
        *(account.name for account in accounts if me.admin and account.name != me.name),
    ]

    def change() -> Notice:
        visit.site.logins.confirm(me, st.session_state["own-password"])
        name = st.session_state["whose"] if me.admin else me.name
        visit.project.change_account(name, password=st.session_state["new-password"])
        return Notice(f"Changed the password of {name}, who now signs in again.")

    with (
        st.expander("Change a password"),
        st.form("password", border=False, clear_on_submit=True),
        line(vertical_alignment="bottom"),
    ):
        st.selectbox("Account", names, key="whose")
        st.text_input("Your current password", key="own-password", type="password")
        st.text_input("New password", key="new-password", type="password")
        st.form_submit_button("Change", on_click=visit.action(change))
