"""One small table in every format, and accessors that convert a result to lists."""

WEATHER = {"sky": ["sun", "rain", "sun", None], "heat": [30.5, 12, 12, 7], "play": ["yes", "no", "no", "yes"]}

TABLES = {
    "t.csv": "sky,heat,play\nsun,30.5,yes\nrain,12,no\nsun,12,no\n?,7,yes\n",
    "t.tsv": "sky\theat\tplay\nsun\t30.5\tyes\nrain\t12\tno\nsun\t12\tno\n\t7\tyes\n",
    "t.arff": "% demo\n@RELATION 'a b'\n@attribute 'sky' {sun, 'rain'}\n@attribute heat REAL % C\n"
    "@attribute play{yes,no}\n@data\nsun,30.5,yes\n'rain', 12, no % wet\nsun 12 no\n?,7,yes\n",
    "sparse.arff": "@relation r\n@attribute sky {sun,rain}\n@attribute heat numeric\n"
    "@attribute play {yes,no}\n@data\n{1 30.5}\n{0 rain, 1 12, 2 no}\n{1 12,2 'no'}\n{0 ?,1 7}\n",
    "keel.dat": "@relation r\n@attribute sky {sun,rain}\n@attribute heat real[7.0, 30.5]\n"
    "@attribute play {yes,no}\n@inputs sky, heat\n@outputs play\n@data\n"
    "sun, 30.5, yes\nrain, 12, no\nsun, 12, no\n<null>, 7, yes\n",
    "orange.tab": "sky\theat\tplay\tnote\nsun rain\tc\td\tstring\n\t\tclass\tmeta\n"
    "sun\t30.5\tyes\ta\nrain\t12\tno\tA\nsun\t12\tno\t\n~\t7\tyes\t\n",
    "orange.csv": "sky,heat,play\ndiscrete,continuous,discrete\n,,class\n"
    "sun,30.5,yes\nrain,12,no\nsun,12,no\n?,7,yes\n",
    "prefixed.tab": "D#sky\tC#heat\tcD#play\nsun\t30.5\tyes\nrain\t12\tno\nsun\t12\tno\n?\t7\tyes\n",
    "rses.tab": 'TABLE "w"\nATTRIBUTES 3\n sky symbolic\n heat numeric 1\n play symbolic\nOBJECTS 4\n'
    '"sun" 30.5 yes\nrain 12 no\nsun 12 no\nMISSING 7 yes\n',
    "old.dta": "4 3\nsky(-1) heat(1) play(-1)\nsun 30.5 yes\nrain 12 no\nsun 12 no\nNULL 7 yes\n",
    "rseslib.dat": "\\beginheader\n# demo\nmissing_value none\nsky cond, nom\nheat numeric\nrun skip\n"
    "play decision, nominal\n\\endheader\nsun,30.5,1,yes\nrain,12,2,no\nsun,12,3,no\nnone,7,4,yes\n",
    "lers.txt": "! demo\n< x a a d >\n[ run sky\n heat play ]\n"
    "1 sun 30.5 yes ! dry\n2 rain\n12 no\n3 sun 12 no\n4 * 7 yes\n",
    "t.isf": "**ATTRIBUTES\n- run: (integer)\n+ sky: [rain, sun]\n+ heat: (continuous), cost\n"
    "+ play: [no, yes]\ndecision: play\n\n**PREFERENCES\nsky: gain\n\n**EXAMPLES\n"
    "p: 1, sun, 30.5, yes\nq: 2\train\t12\tno\t\nr: 3 sun 12 no\ns: 4 ? 7 yes\n**END\n",
}
OTHER_FILES = {
    "t.cxt": "B\n\n3\n2\n\nfrog\ndog\nreed\nswims\nhas legs\nXX\n.x\n..\n",
    "t.data": "sun,30.5,yes\nrain,12,no\n",
    "edges.dat": "1 2 3\n\n2 40\n7\n",
    "t.cnf": "c demo\np cnf 4 3\n1 2 0\n2\n3 0 4 0\n",
    "t.hgr": "c demo\np hs 5 3\n1 2\nc more\n2 3 4\n4\n",
    "matrix.txt": "3\n4\n1 1 0 0\n0 1 1 0\n0 1 0 1\n",
    "names.txt": "[ sky wind go ]\nsun low yes\nrain low no\n",
    "t.cex": '<?xml version="1.0" encoding="UTF-8"?>\n<ConceptualSystem><Contexts>\n'
    '<Context Identifier="0" Type="Binary"><Attributes>\n'
    '<Attribute Identifier="7"><Name>swims</Name></Attribute>\n'
    '<Attribute Identifier="0"><Name>has legs</Name></Attribute>\n</Attributes><Objects>\n'
    '<Object><Name>frog</Name><Intent><HasAttribute AttributeIdentifier="0"/>\n'
    '<HasAttribute AttributeIdentifier="7"/></Intent></Object>\n'
    '<Object><Name>dog</Name><Intent><HasAttribute AttributeIdentifier="0"/></Intent></Object>\n'
    "<Object><Name>reed</Name><Intent/></Object>\n</Objects></Context>\n</Contexts></ConceptualSystem>\n",
    "sets.csv": 'id;a;b\nx1;{p;q};"1,5"\nx2;{};2\n',
}
LABELS = (
    '<?xml version="1.0" encoding="utf-8"?>\n<labels xmlns="http://mulan.sourceforge.net/labels">\n'
    '<label name="play">\n<label name="sky"></label>\n</label>\n</labels>\n'
)
COSTS = "test,cost,group\nage,0,\nchol,7.27,blood\nfbs,5.2,blood\nblood,2.1,\n"


def get_cell_values(table):
    return {
        column.name: [None if code < 0 else column.values[code] for code in column.codes]
        for column in table.columns
    }


def get_edges(hypergraph):
    bounds = zip(hypergraph.starts[:-1], hypergraph.starts[1:], strict=True)
    return [
        [hypergraph.vertices[member] for member in hypergraph.members[start:end]] for start, end in bounds
    ]
