"""Words that a query may ignore. Documents keep them, so phrases and queries of these words alone still work.

Question words matter most: documents seldom hold them, so they would otherwise weigh like rare names.
"""

STOP_WORDS = {
    "en": """
        a an the this that these those there here such any some each
        and or but nor if then than so as because while whether also
        of in on at to for by with from into onto about upon via within
        is are was were be been being am do does did doing done has have had having
        can could shall should will would may might must
        i me my we us our you your he him his she her it its they them their
        what which who whom whose when where why how
        not no very just please
        s t d m re ve ll don doesn didn isn aren wasn weren hasn haven couldn shouldn wouldn
        """,
    "de": """
        der die das den dem des ein eine einen einem einer eines und oder in im an am auf zu zum zur von vom mit für bei
        ist sind war waren wird werden wurde wurden hat haben kann ich mein meine man es sich
        was wer wen wem wessen wie wo wann warum wieso weshalb welche welcher welches welchen welchem wofür womit
        """,
    "fr": """
        le la les l un une des du de d et ou à au aux en dans pour par sur avec est sont a ont je j mon ma mes
        il elle ce que qu qui quoi quel quelle quels quelles comment pourquoi quand combien
        """,
    "es": """
        el la los las un una de del y o a al en por para con es son fue se mi lo
        qué quién quiénes cuál cuáles cómo cuándo dónde cuánto cuánta cuántos cuántas
        """,
    "pt": """
        o a os as um uma de do da dos das e ou em no na nos nas por para com foi se eu meu minha
        que quem qual quais como quando onde quanto quanta quantos quantas porque
        """,
    "it": """
        il lo la i gli le l un una di del della dei e o a al in nel per con su da sono si mio mia
        che chi cosa quale quali qual come quando dove perché quanto quanta quanti quante
        """,
    "nl": """
        de het een en of van in op aan te voor met bij is zijn wordt kan ik mijn er
        wat wie welk welke hoe waar wanneer waarom hoeveel
        """,
    "ru": """
        и или в во на с со к по из у о об для от это был была было были я мой ли
        что чем чего кто кого кому кем как где когда куда почему зачем сколько
        какой какая какое какие каком какого какую каких каким каков какова каково каковы
        """,
    "hi": """
        का की के को में से पर ने और या है हैं था थी थे एक यह वह लिए
        क्या कौन किस किसे किसने किसके किसकी किसका किसको किन कब कहाँ कहां क्यों कैसे कितना कितने कितनी सा सी
        """,
    "ar": """
        في من إلى على عن مع و أو هو هي هذا هذه الذي التي كان كانت
        ما ماذا متى أين كيف لماذا كم أي هل
        """,
}
