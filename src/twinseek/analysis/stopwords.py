"""Words that a query may ignore. Documents keep them, so phrases and queries of these words alone still work."""

STOP_WORDS = {
    "en": frozenset(
        """
        a an the this that these those there here such any some each
        and or but nor if then than so as because while whether also
        of in on at to for by with from into onto about upon via within
        is are was were be been being am do does did doing done has have had having
        can could shall should will would may might must
        i me my we us our you your he him his she her it its they them their
        what which who whom whose when where why how
        not no very just please
        s t d m re ve ll don doesn didn isn aren wasn weren hasn haven couldn shouldn wouldn
        """.split()  # noqa: SIM905
    )
}
