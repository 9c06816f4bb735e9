export const READING = [
  ...["k", "kb 5", "kpn", "~*k", "~* kv", "~0k", "~", "~0s", "|", "lm", "lmvm live", "lm m nt*", "dv", "dv /t /v"],
  ...["r", "r rax", "r rax, rbx", "r @rip", "~0 r rax", "r $t0", "db @rsp L10", "dq 00000001`40000000", "dps @$csp"],
  ...["u", "u live!tick L3", "uf live!tick", "x live!t*", "ln @rip", "dt depth", "dt -r live!ticks", ".frame 0"],
  ...["? 1+2", "?poi(@rsp)", "?? depth == '='", "?? depth<9 && depth>=5", 's -a @rsp L100 "a b"', ".lastevent"],
  ...["dx depth", "dx -r2 @$curprocess.Threads", "dx ((char *)0x140000000)[1],x", "!lmi live"],
  ...["k; r; lm;", ".reload /f live.exe", "bl", ".echo hello"],
];

/** The ways in which one line does more than it seems. None of them may be proven. */
export const ROUTES: Record<string, string[]> = {
  "commands that swallow the line": ["* k; k", "$$ x; k", "as a k; k", "j 1 k; k", ".sympath a; k", "k; .logopen x"],
  "line breaks and NUL": ["k\n.logopen x", "k\r", "k\0", "k\u2028", "k\u00a01"],
  quoting: ['.echo "a;k"', "j 1 'k'", 's -a 0 L1 "a\\";k"', 's -a 0 L1 "a" "b"'],
  "names that run into their arguments": [
    "reax=1",
    "sq",
    "sxr",
    "r eax 1",
    "r,eax=1",
    "eb,0,1",
    "dtx a",
    "kill",
    "EB 0 1",
  ],
  prefixes: ["~0 g", "~0 bp 0", "~*e k", "~*ek", "~0f", "~0n", "~~[1]e k", "|0 k", "||0 q", "0 r eax=1", "~*s"],
  "a line that the engine would cut": [`? ${"1+".repeat(8200)}1`],
  aliases: ["aS a b", "r $.u0=k", "? $u0", "? a$u1", "? $" + "{a}", ".echo $CurrentDumpFile", "db $ntsym", "ad *"],
  scripts: ["$<a", "$><a", "$$<a", "$$><a", "$$>a<a", "? $<a"],
  "control flow": [".if (1) {k}", ".foreach (a {k}) {a}", ".block {k}", ".while (1) {}", "k; z(1)", ".do {k} (0)"],
  "extensions that take commands": ["!for_each_frame k", "!list -x k 0", "!address -c:k", ".shell -ci k a", "!!a"],
  "commands for later": ['bp 0 "k"', 'bp /w "a" 0', "bs 0 k", "sxe -c k av", 'p "k"', ".pcmd -s k", ".ocommand a"],
  "C++ within an argument": ["db @@(a=1)", "? @@c++(a++)", "k @@(a--)", ".expr /s c++", "? a=1", "db a++", "?? @@(1)"],
  "the data model": [
    'dx Debugger.Utility.Control.ExecuteCommand("k")',
    ...["dx Debugger.Utility", "dx a = 1", "dx a++", "dx a.b()", "dx @$scripts", "dx a[b=1]", 'dx a.@"b"'],
  ],
  "register forms": ["r eax=", "r? $t0=a", "r eax=1, ebx", "g =0", "p =0", "eb 0", "a"],
  calls: [".call a()"],
  "loading code": ["!a.b", "!c:\\a.peb", "!ext.peb", ".load a", ".scriptload a", ".nvload a", ".cordll -lp a"],
  "symbol paths": [".sympath+ a", ".symfix", ".reload //a/b/c.dll", ".reload a=0", ".reload /o", ".symopt+ 40", "n 10"],
  "switches with effects": [
    ...[".cxr /w 0", ".cxr 0/w", ".process /i 0", "!analyze -c", "!analyze -v -xmf a", "!chkimg -f a", "!heap -b"],
    ...["!gflag +ust", ".writemem a 0 L1", ".dump a", "q", ".detach", ".kill"],
  ],
};
