"""What search knows of English and of how APIs are worded. None of it belongs to one API."""

from typing import Literal

from ..text import word_set

Action = Literal["read", "create", "update", "delete"]


FILLERS = word_set("""
    a an the of to in on at by for from with into onto about as and or but then also than that this
    these those it its they them their he him his she her you your is are was were be been being am
    do does did has have had can could would should will shall may might must please just some any
    each every all one ones there here what which who whom whose when where why how many much so
    if whether s t d m ll ve re i me my mine we us our want need let lets know up out using
    via both either other another too very really not no api rest http
""")
FIRST_PERSON = word_set("my mine myself our")
# How an API says "the caller".
SELF = word_set("me my myself self whoami authenticated")
QUESTIONS = word_set("what which who whom whose when where why how is are was were does did has")
# Words after which the next verb is still the one that the request starts with.
LEAD_INS = word_set("""
    please just also then and now i we you d ll can could would will want need like to let lets s
    me us help first next finally
""")
DETERMINERS = word_set("a an the my our me some all this that these those it them")
JOINERS = word_set("and then also , ; . ? !")
NAMING = word_set("named called titled entitled")

# These verbs say what kind of call is wanted, and nothing about its subject.
PLAIN_VERBS: dict[Action, frozenset[str]] = {
    "read": word_set("get list show give tell fetch retrieve read view see display return look"),
    "create": word_set("create add make post insert"),
    "update": word_set("update edit change modify set patch put alter adjust"),
    "delete": word_set("delete remove erase destroy drop discard"),
}
# These are also matched as words, since an API may have an operation for the very verb.
OTHER_VERBS: dict[Action, frozenset[str]] = {
    "read": word_set("search check count browse describe download inspect query compare export"),
    "create": word_set("""
        open file new register submit send upload write leave invite generate append attach book
        schedule raise start save comment reply copy duplicate import log record
    """),
    "update": word_set("""
        close reopen rename complete finish mark move replace enable disable turn switch toggle
        reset resolve assign archive publish approve fix correct
    """),
    "delete": word_set("clear purge revoke cancel detach wipe trash empty"),
}
PLAIN_ACTIONS = {verb: action for action, verbs in PLAIN_VERBS.items() for verb in verbs}
ACTIONS = {verb: action for action, verbs in OTHER_VERBS.items() for verb in verbs} | PLAIN_ACTIONS

SEARCHING = word_set("search find lookup typeahead autocomplete")
SEARCH_ARGUMENTS = word_set("q query search term keyword keywords")
IDENTIFYING = word_set("id ids uuid uid gid guid sid uri uris urn slug number key")

# Short forms and other spellings, read as the full word in requests and tools alike.
FULL_FORMS = dict(
    pair.split(":")
    for pair in word_set("""
        repo:repository repos:repositories org:organization orgs:organizations
        organisation:organization config:configuration configs:configurations info:information
        app:application apps:applications doc:document docs:documents stats:statistics
        env:environment db:database admin:administrator people:persons
    """)
)

SYNONYMS = [
    group.split()
    for group in """
    image picture photo
    person user someone somebody
    latest newest recent last
    detail information profile
    comment reply note
    reply answer respond
    tag label
    message mail email
    issue ticket bug
    price cost fee
    copy duplicate clone
    machine node host
    """.strip().splitlines()
]
PEOPLE = ("person", "user", "member")
