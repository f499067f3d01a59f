"""Who may open a review, and under what name they write in it."""

import asyncio
import inspect
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from engine.errors import FourfoldError
from engine.reviews import schema
from engine.reviews.access import Account, Audience, Visitor, complete_claims
from engine.reviews.bundle import Bundle, read_bundle, write_bundle
from engine.reviews.failures import AccessRefusedError
from engine.reviews.store import Store
from tests.reviews.examples import START, VIEW, account, cards, count_rows, decision, signed_in, snapshot
from tests.said import refused

TEAM = Audience.inviting("colleague@example.org, @clinic.example")
# Every method that takes a token, with its other arguments.
CALLS = {
    "open": (),
    "poll": (),
    "tables": (),
    "bundle_file": (),
    "is_author": (),
    "comment": ("Typed", "Yes", VIEW),
    "withdraw_comment": (None, 0),
    "decide": ("Typed", "lda", 0.2, "Simplest"),
    "sign_off": ("Typed", decision(), True),
    "add_version": (snapshot(),),
    "remember_author": (),
    "forget_browser": (),
    "set_audience": (None, Audience()),
    "set_expiry": (None, None),
    "delete_version": (None, 1),
    "delete": (),
}


@pytest.fixture
def author(store):
    return signed_in(store, "author")


@pytest.fixture
def token(author):
    return author.create(snapshot(), cards(), audience=TEAM).token


def can_open(store, token):
    try:
        return len(store.tables(token)[0]) == 4
    except AccessRefusedError:
        return False


def test_every_call_refuses_a_stranger_and_tells_them_nothing(store, author, token):
    methods = {name: inspect.signature(method) for name, method in vars(Store).items() if inspect.isfunction(method)}
    assert set(CALLS) == {name for name in methods if "token" in methods[name].parameters and name[0] != "_"}
    before = author.open(token)
    for stranger in (store, signed_in(store, "stranger")):
        for name, arguments in CALLS.items():
            with pytest.raises(AccessRefusedError) as refusal:
                getattr(stranger, name)(token, *arguments)
            assert not any(word in str(refusal.value) for word in ("Card", "author@", "colleague", "clinic"))
        with pytest.raises(AccessRefusedError):
            stranger.create(snapshot(), cards(), parent=token)
        assert stranger.my_reviews() == []
    assert author.open(token) == before


@pytest.mark.parametrize(
    ("claims", "admitted"),
    [
        (account("colleague"), True),
        (account("Colleague", "EXAMPLE.org", email_verified="true"), True),
        (account("nurse", "clinic.example"), True),
        (account("nurse", "clinic.example", email_verified=None, xms_edov=True), True),
        (account("nurse", "clinic.example", email_verified=None, xms_edov="1"), True),
        (account("nurse", "clinic.example", email_verified=None, xms_edov="0"), False),
        (account("colleague", email_verified=False), False),
        (account("colleague", email_verified="false"), False),
        (account("colleague", email_verified=None), False),
        (account("nurse", "notclinic.example"), False),
        (account("nurse", "ward.clinic.example"), False),
        (account("nurse", "clinic.example.net"), False),
        (account("nurse", "clinic.example@example.net"), False),
        (account("", "clinic.example"), False),
    ],
)
def test_only_a_verified_address_that_matches_is_admitted(claims, admitted):
    assert TEAM.admits(Account.from_claims(claims)) == admitted


@pytest.mark.parametrize(
    ("in_token", "userinfo", "address"),
    [
        ({}, {"email": "desk@example.org", "email_verified": True}, "desk@example.org"),
        ({}, {"email": "other@example.org", "email_verified": True}, "other@example.org"),
        ({}, {"email": "desk@example.org", "email_verified": False}, None),
        ({}, {"email_verified": True}, None),
        ({}, {"sub": "another", "email": "desk@example.org", "email_verified": True}, None),
        ({}, OSError("down"), None),
        ({"email_verified": False}, {"email": "desk@example.org", "email_verified": True}, None),
    ],
)
def test_userinfo_verifies_an_address_that_the_id_token_is_silent_on(in_token, userinfo, address):
    async def ask():
        if isinstance(userinfo, Exception):
            raise userinfo
        return {"sub": "desk"} | userinfo

    claims = {"iss": "https://provider.example", "sub": "desk", "email": "desk@example.org"} | in_token
    with ThreadPoolExecutor(1) as pool:  # a browser test may have left an event loop on this thread
        completed = pool.submit(asyncio.run, complete_claims(claims, ask)).result()
    assert Account.from_claims(completed).signature.address == address


def test_a_letter_that_only_folds_to_an_invited_one_is_not_admitted():
    assert not Audience.inviting("clerk@example.org").admits(Account.from_claims(account("cler\u212a")))


@pytest.mark.parametrize(
    "written",
    [
        "desk@example.org ward@example.org,@clinic.example, desk@example.org",
        '"Desk, Credit" <Desk@Example.org>; Ward 4 <ward@example.org>\n@clinic.example',
        "Desk, Credit <desk@example.org>; van Ward, J. (Risk) <ward@example.org>; @clinic.example",
        "desk@example.org Ward Four <ward@example.org> @clinic.example",
        "desk@example.org, Ward O'Four<ward@example.org>, @clinic.example",
        "desk@example.org <desk@example.org>; ward@example.org<mailto:ward@example.org>; @clinic.example",
        '"desk@elsewhere.example" <desk@example.org>, 병동 <ward@example.org>, @clinic.example',
    ],
)
def test_invitees_are_read_as_people_write_them(written):
    assert Audience.inviting(written).invited == ("desk@example.org", "ward@example.org", "@clinic.example")


@pytest.mark.parametrize("wrong", ["bob.lee", "example.org", "desk@example", "a@b@example.org", "@*.example.org"])
@pytest.mark.parametrize("beside", ["", ", Ward <ward@example.org>"])
def test_what_is_no_address_is_refused_by_name_and_never_taken_for_a_domain(wrong, beside):
    with pytest.raises(FourfoldError) as caught:
        Audience.inviting(wrong + beside)
    assert f"'{wrong}'" in str(caught.value)


def test_the_author_changes_who_can_open_it_and_is_never_shut_out(store, author, token):
    people = [author, signed_in(store, "colleague"), signed_in(store, "stranger"), store]
    for count, audience in enumerate([Audience(kind="invited"), TEAM, Audience(kind="signed_in"), Audience()], 1):
        seen = author.poll(token)
        author.set_audience(token, None, audience)
        assert [can_open(person, token) for person in people] == [place < count for place in range(4)]
        assert author.poll(token) != seen


def test_only_the_author_sees_who_is_invited_or_changes_anything(store, author, token):
    colleague = signed_in(store, "colleague")
    assert (author.open(token).audience, colleague.open(token).audience) == (TEAM, Audience(kind="invited"))
    for name in ("remember_author", "set_audience", "set_expiry", "delete_version", "delete"):
        with refused(code="not_author"):
            getattr(colleague, name)(token, *CALLS[name])


def test_authorship_follows_the_account_and_not_the_address_or_the_browser(store):
    at_work = store.used_by(Visitor(Account.from_claims(account("author")), "browser"))
    link = at_work.create(snapshot())
    assert link.secret is None
    assert signed_in(store, "author", "new.example", name="Renamed").open(link.token).authorship == "account"
    others = [signed_in(store, "author", sub="successor"), signed_in(store, "author", iss="https://other.example")]
    for other in (*others, store.used_by(Visitor(browser="browser"))):
        assert not other.is_author(link.token)


def test_an_author_who_did_not_sign_in_is_known_by_their_browser(store):
    home, office = (store.used_by(Visitor(browser=secret)) for secret in ("home", "office"))
    link = home.create(snapshot())
    assert [each.open(link.token).authorship for each in (home, office, store)] == ["browser", None, None]
    office.remember_author(link.token, link.secret)
    home.forget_browser(link.token)
    assert [each.is_author(link.token) for each in (home, office)] == [False, True]


def test_a_review_is_made_private_by_an_account_and_its_secret_link_does_not_open_it(store, author):
    link = store.create(snapshot(), cards())
    with refused(code="not_signed_in"):
        store.set_audience(link.token, link.secret, TEAM)
    author.set_audience(link.token, link.secret, TEAM)
    with pytest.raises(AccessRefusedError):
        store.delete(link.token, link.secret)
    assert [each.role for each in author.my_reviews()] == ["author"]
    signed_in(store, "colleague").delete(link.token, link.secret)
    assert count_rows(store, schema.members) == 0


def test_a_damaged_list_of_readers_admits_the_author_alone(store, author, token):
    with store.database.transaction(write=True) as connection:
        connection.execute(schema.reviews.update().values(audience="{"))
    assert [can_open(each, token) for each in (author, signed_in(store, "colleague"), store)] == [True, False, False]


def test_resharing_never_widens_who_can_read_the_data(store, author, token):
    colleague = signed_in(store, "colleague")
    reshared = colleague.create(snapshot(), cards(), parent=token).token
    again = colleague.create(snapshot(), cards(), parent=reshared).token
    assert can_open(colleague, again)
    for each in (reshared, again):
        assert (store.open(each).data, store.open(each).digest, read_bundle(store.bundle_file(each)).table) == (
            "restricted",
            None,
            None,
        )
        for call in (lambda: store.tables(each), lambda: store.add_version(each, snapshot(), data_from=1)):  # noqa: B023
            with refused(code="data_restricted"):
                call()
    seen = colleague.poll(again)
    author.set_audience(token, None, Audience(kind="invited"))
    assert colleague.poll(again) != seen
    assert colleague.open(again).data == "restricted"


@pytest.mark.parametrize(
    ("configured", "admitted"),
    [(None, 3), ("no", 3), (False, 3), ("Yes", 2), (True, 2), ("example.org", 1), (["example.org", "a@b.example"], 1)],
)
def test_the_host_can_require_sign_in_for_everything(sqlite_url, configured, admitted):
    with Store(sqlite_url) as store:
        token = store.create(snapshot(), cards()).token
        gated = store.used_by(Visitor(), Audience.required_by_host(configured))
        people = [signed_in(gated, "colleague"), signed_in(gated, "stranger", "example.net"), gated]
        assert [can_open(each, token) for each in people] == [place < admitted for place in range(3)]


def test_a_switch_that_cannot_be_read_is_not_taken_for_no():
    with pytest.raises(FourfoldError, match=r"FOURFOLD_REQUIRE_SIGN_IN.*yess"):
        Audience.required_by_host("yess")


def test_the_store_signs_names_and_takes_no_signature_from_its_caller(store, author):
    token = author.create(snapshot(author="Someone else")).token
    author.comment(token, "Someone else", "Mine", VIEW)
    store.comment(token, "Author", "Not mine", VIEW)
    review = store.open(token)
    assert (review.snapshot.author, review.snapshot.signature.address) == ("Author", "author@example.org")
    assert [(each.name, each.signature) for each in review.comments] == [
        ("Author", review.snapshot.signature),
        ("Author", None),
    ]
    assert store.open(store.create(review.snapshot).token).snapshot.signature is None


def test_a_bundle_cannot_vouch_for_a_signature(store, author, token):
    author.comment(token, "", "Mine", VIEW)
    author.decide(token, "", "lda", 0.2, "Simplest")
    signed_in(store, "colleague").sign_off(token, "", author.open(token).decision, True)
    review = author.open(token)
    bundle = Bundle(review.snapshot, None, None, review.comments, review.decisions)
    for copy in (read_bundle(write_bundle(bundle)), store.open(store.create_from_bundle(bundle).token)):
        records = [copy.snapshot, *copy.comments, *copy.decisions, *copy.decisions[0].sign_offs]
        assert [record.signature.copied for record in records] == [True] * 4
        assert copy.decisions[0].status == "approved"


def test_colleagues_approve_a_decision_or_send_it_back(store, author, token, clock):
    colleague, nurse = signed_in(store, "colleague"), signed_in(store, "nurse", "clinic.example")
    author.decide(token, "", "lda", 0.2, "Simplest")
    first, statuses = author.open(token).decision, []
    for person, approved in [(colleague, True), (nurse, False), (colleague, True), (nurse, True)]:
        clock.advance(hours=1)
        person.sign_off(token, "", author.open(token).decision, approved, "Read it")
        statuses.append(author.open(token).decision.status)
    assert [first.status, *statuses] == ["open", "approved", "sent back", "sent back", "approved"]
    objection = author.open(token).decision.sign_offs[1]
    assert (objection.name, objection.created) == ("Nurse", START + timedelta(hours=2))

    author.decide(token, "", "qda", 0.2, "Second thoughts")
    with pytest.raises(FourfoldError, match="newer decision"):
        colleague.sign_off(token, "", first, True)
    assert [each.status for each in author.open(token).decisions] == ["approved", "open"]


def test_nobody_approves_their_own_decision_or_sends_one_back_without_a_reason(store, author):
    token = author.create(snapshot()).token
    author.decide(token, "", "lda", 0.2, "Simplest")
    signed = store.open(token).decision
    store.decide(token, "Manager", "lda", 0.2, "Simplest")
    typed = store.open(token).decision
    for person, name, answered, approved, message in [
        (author, "", signed, True, "by a colleague"),
        (store, "Auditor", signed, True, "Sign in to answer"),
        (store, " manager", typed, True, "by a colleague"),
        (store, "Auditor", typed, False, "Say why"),
    ]:
        with pytest.raises(FourfoldError, match=message):
            person.sign_off(token, name, answered, approved)


def test_my_reviews_lists_what_one_wrote_or_was_invited_to_and_can_still_open(store, author, token, clock):
    def listed(person):
        return [(each.snapshot.title, each.link.version, each.role) for each in person.my_reviews()]

    nurse = signed_in(store, "nurse", "clinic.example")
    clock.advance(hours=1)
    public = store.create(snapshot(title="Public"), expires=clock() + timedelta(days=1)).token
    nurse.comment(public, "", "Seen", VIEW)
    nurse.comment(token, "", "Seen", VIEW)
    clock.advance(hours=1)
    author.add_version(token, snapshot(title="Again"), data_from=1)
    assert listed(author) == [("Again", 2, "author")]
    assert listed(nurse) == [("Again", 2, "invited"), ("Public", 1, "contributor")]
    assert [each.link.token for each in nurse.my_reviews()] == [token, public]
    assert listed(signed_in(store, "colleague", email_verified=False)) == []
    author.set_audience(token, None, Audience(kind="invited"))
    clock.advance(days=1)
    assert listed(nurse) == []
