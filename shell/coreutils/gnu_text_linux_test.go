package coreutils

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"devctl/internal/testenv"
)

// compareEach runs each line of commands on each input, with ours and with the machine's program.
func compareEach(t *testing.T, commands string, inputs ...string) {
	t.Helper()
	dir := fixture(t)
	for command := range strings.Lines(strings.TrimSpace(commands)) {
		argv := words(strings.ReplaceAll(strings.TrimSpace(command), "⏎", "\n"))
		for _, in := range inputs {
			compare(t, fmt.Sprintf("%q on %.40q", argv, in), ours(t, dir, in, argv...), gnu(t, dir, in, argv...))
		}
	}
}

// A chooser makes seeded choices among words, of which "~" is the empty one.
type chooser struct{ *rand.Rand }

func newChooser(seed uint64) chooser { return chooser{rand.New(rand.NewPCG(seed, 0))} }

func (c chooser) pick(choices string) string {
	fields := strings.Fields(choices)
	if choice := fields[c.IntN(len(fields))]; choice != "~" {
		return choice
	}
	return ""
}

func TestSedMatchesGNU(t *testing.T) {
	needGNU(t)
	compareEach(t, `
		sed s/o/0/
		sed s/o/0/2g
		sed -n s/O/[&]/gip
		sed s/b*/-/2
		sed 's/\(.\)\(.\)/\2\1\&\n\t/'
		sed -E 's/^(version) *= *"([^"]*)"/\1="v\2"/'
		sed -r s/(a|ab)(c|bcd)?/[\1,\2]/
		sed -E s/(\w+)/\u\1/g
		sed -E s/(.)(.*)/\l\1\U\2\Ex/
		sed s/.*/\L\u&/
		sed s|/usr|/opt\||
		sed s,a\,b,X,
		sed s/\/usr\//X/
		sed s/[/]/_/g
		sed s/[^/]*$//
		sed s/[[:space:]]*$//;s/^[\t]*//
		sed s/\r$//;s/\x61/\x1b\d065\o101/
		sed s/\bcaf\b/X/g;s/\<./[&/g;s/\>/]/g
		sed s/a/x\⏎y/
		sed -n /foo/,/bar/{//!p}
		sed /foo/s//X/
		sed -n \%/usr%p;/FOO/Ip
		sed 0,/o/s/o/0/
		sed 1,/o/d
		sed -n 2~2p;1~0p
		sed -n /foo/,+1=
		sed -n $=
		sed $!d
		sed 1!G;h;$!d
		sed :a;N;$!ba;s/\n/,/g
		sed -e :a -e /o$/N;s/\n//;ta
		sed $!N;P;D
		sed -n H;${x;s/\n/|/g;p}
		sed y/aé\n/Xe_/
		sed '2i\⏎  one\⏎two'
		sed '/foo/a  added; text'
		sed '$a\  indented'
		sed -e 1a\ -e text
		sed $a\
		sed '2,3c changed'
		sed '2!c\changed'
		sed 1rb⏎2rnope
		sed 2q5
		sed 2Q
		sed -n '#c⏎ 2 , 3 ! { p ; p } # d'
		sed #n⏎1p
		sed -z s/\n/,/g
		sed -n $p;1p a b -
		sed -s -n $p;1= a b
		sed p b b
		sed p nope b
		sed ''
		sed s/a
		sed s/a/\1/
		sed s/a/b/x
		sed s//x/
		sed {p
		sed p}
		sed 1,p
		sed 0p
		sed y/ab/c/
		sed pq
		sed k
	`, "foo boo\nversion = \"1.2\"\r\n\tcafé caf a,b  \n/usr/bin/abcd\nbar\n", "foo\nabc", "")
}

func TestRandomSedScriptsMatchGNU(t *testing.T) {
	needGNU(t)
	c, dir := newChooser(1), scratch(t)
	for range 400 {
		var script string
		for range 1 + c.IntN(4) {
			address := c.pick("~ ~ ~ 2 $ /a/ /^b/ 2,4 4,2 /a/,/b/ /b/,3 3,/a/ 0,/a/ 2,$ /b/,+1 1~2") + c.pick("~ ~ ~ !")
			script += address + c.pick(`p d n N g G h H x P = q Q z s/a/X/ s/a*/-/g s/\n/+/p y/ab/ba/ aA iI cC b t T {p;n} {N;s/b/B/;P;d}`) + "\n"
		}
		argv, in := []string{"sed", c.pick("-e -ne"), script}, "a\nb\nab\n\nba\nc"+"\n"[:c.IntN(2)]
		compare(t, fmt.Sprintf("%q on %q", argv, in), ours(t, dir, in, argv...), gnu(t, dir, in, argv...))
	}
}

func TestRandomSortsMatchGNU(t *testing.T) {
	needGNU(t)
	c, dir := newChooser(2), scratch(t)
	for range 300 {
		var in string
		for range 15 {
			for range c.IntN(5) {
				in += c.pick("a B b é 1 2 10 007 0 - -1 . .5 1.10 1.9 v rc a~ K M k .tar : : _ _ _")
			}
			in += "\n"
		}
		in = strings.ReplaceAll(in, "_", " ")
		argv := strings.Fields("sort " + c.pick("~ -n -V -V -h") + " " + c.pick("~ -r -u -f -s -b -fu -ru") + " " + c.pick("~ ~ -t: -t.") + " " +
			c.pick("~ ~ ~ -k2 -k2,2 -k1,1r -k2n -k1.2,1.3 -k2b,3.1b -k2,2V") + " " + c.pick("~ ~ -k1,1 -k3nr"))
		compare(t, fmt.Sprintf("%q on %q", argv, in), ours(t, dir, in, argv...), gnu(t, dir, in, argv...))
	}
}

func TestFiltersMatchGNU(t *testing.T) {
	needGNU(t)
	compareEach(t, `
		tr a-z A-Z
		tr [:upper:] [:lower:]
		tr [A-Z] [a-z]
		tr '\n' ' '
		tr -d \r\n
		tr -d [:space:][:punct:]
		tr -dc a-zA-Z0-9
		tr -cs [:alnum:] \n
		tr -s ' a'
		tr -ds b a
		tr -t abc X
		tr a-e [X*2]Y[Z*]W
		tr \141\\ \0_
		tr :, --
		tr - _
		tr a-c-e 1-5
		tr é e
		tr [=a=] b
		tr z-a x
		tr a ''
		tr a
		tr -d a b
		tr [:bogus:] x
		cut -d: -f2
		cut -d : -f 3,1
		cut -d: -f2- -s
		cut -d: -f-2,4 --output-delimiter=--
		cut -d: -f2 --complement
		cut '-d ' -f2
		cut -f2
		cut -c2-4,7
		cut -b-2 - b
		cut -f0
		cut -f3-2
		cut -d:: -f1
		cut -d: -c1
		cut
		uniq
		uniq -c
		uniq -d
		uniq -ui
		uniq -ci -
		sort -c
		sort -z
		sort - b a
		sort nope a
		sort -k0
		sort -nV
		sha256sum
		sha256sum -b a - nope
		xargs
		xargs -n2 echo -
		xargs -L1
		xargs -L2 echo :
		xargs -I{} echo [{}] x{}
		xargs -n1 -i echo [{}]
		xargs -I% -n1 echo [%]
		xargs -r echo got
		xargs -d\n -n1 echo :
		xargs -d: -n3
		xargs -a a -n2
		xargs -n1 cat
		xargs -n0
	`, "a:b:c:d\naa  bb,\tCafé\\x\r\nA\na\na\n\n  x \"y z\" \n::", "")
	compareEach(t, "xargs -0 -n1 echo :\nsort -zr", "a b\x00\x00'c\n\x00")
	compareEach(t, "xargs -n1 echo :", "a '' b\\ c d'e f'\n", "a\n'b\n")
	sum := strings.Fields(succeed(t, fixture(t), "sha256sum a"))[0]
	compareEach(t, "sha256sum -c\nsha256sum -c --quiet\nsha256sum -c --status\nsha256sum -c --strict\nsha256sum -c --ignore-missing -",
		sum+"  a\n", sum+" *a\r\n", sum+" a", sum+"  a\n"+sum+"  b\n", sum+"  nope\n", sum+"  a\njunk\n", "SHA256 (a) = "+sum+"\n", "")
}

func TestNumbersAndDatesMatchGNU(t *testing.T) {
	needGNU(t)
	compareEach(t, `
		seq 3
		seq 0
		seq -2 2
		seq 5 -2 0
		seq -s, 1 3
		seq -w 8 10
		seq -w -2 1
		seq -w 001 3
		seq -w 9.5 .25 10
		seq 0 0.1 0.3
		seq 1 2.5
		seq 1.0 2
		seq 99999999999999999998 99999999999999999999
		seq -f n%03g%% 2
		seq -f %.2f 1 2
		seq -f %g 999999 1000000
		seq -f %d 2
		seq 1 0 2
		seq x
		seq
		date -d @1700000000
		date -ud @86400.5 +%s.%N_%3N
		date -d @-1.5 +%s.%N
		date -d 2021-01-03T04:05:06Z '+%a %A %b %B %c %C %d %D %e %F %g %G %h %H %I %j %k %l %m %M %n %p %P %q %r %R %S %t %T %u %U %V %w %W %x %X %y %Y %z %:z %Z %%'
		date -d '2024-12-30 23:00:01 +0100' '+%-d %-m %_m %0e %^b %5Y %10A %U %V %W %G %I'
		date -d 2024-02-29 -I
		date -d '2024-02-29 01:02' -Iseconds
		date -d 20240229 --iso-8601=min
		date -d 2024-02-29T01:02:03.5+02:00 --rfc-3339=ns
		date -d 'Thu, 29 Feb 2024 01:02:03 GMT' -R
		date -d 'Thu Feb 29 01:02:03 UTC 2024' +%s
		date -d '2024-01-31 +1 month -2 days' +%F
		date -d '2024-01-31 10:00:00 3 hours ago' +%T
		date -d '2024-01-31 next week' +%F
		date -r a +%F
		date +
		date -d 2023-02-29
		date -d bogus
		date +%F +%T
		uname
		uname -sm
		uname -m -r -n -o -v
		uname x
	`, "")
	for _, zone := range []string{"TZ=America/New_York", "TZ=", "TZ=GMT"} {
		if _, err := time.LoadLocation(zone[len("TZ="):]); err != nil {
			testenv.Missing(t, "the time zone database")
		}
		argv := []string{"env", zone, "date", "-d", "2024-07-01T12:00:00Z"}
		compare(t, zone, ours(t, "/", "", argv...), gnu(t, "/", "", argv...))
	}
}

func TestFindMatchesGNU(t *testing.T) {
	needGNU(t)
	for command := range strings.Lines(strings.TrimSpace(`
		find
		find d/ b ld nope
		find ld/ -type f
		find -L . -type f -o -type l
		find . -name *.go -o -iname A
		find . -name .* -o -name [!a-c] -o -name l?
		find . -name [ -o -name \a
		find . -path ./d -prune -o -type f -print
		find . -not -path */sub/* ! -type d
		find . ( -name a -or -name b ) -a -type f,l -print0
		find . -mindepth 1 -maxdepth 1 -type d
		find d -depth -ipath D/S*
		find . -regex .*/\(a\|y+\.go\)
		find . -regextype posix-extended -iregex .*\.(GO|c)
		find . -empty
		find . -type f ( -size -4c -o -size +13c )
		find . -type f -size 1 -size -2k
		find . -newer b -type f
		find . -type f -mtime +30
		find . -mtime 0 -mmin -5 -mmin 1
		find . -mtime -1 -mmin +30
		find . -mtime 1 -o -mtime +1 -name recent
		find . -type f -perm 644
		find . -perm -g+w -o -perm /111 -type f
		find . -executable
		find d -type f -printf %p|%P|%f|%h|%d|%s|%y|%%\n
		find a b -print -quit
		find . -name *.go -exec cat {} ;
		find . -type f -exec grep -q words {} ; -print
		find a b -exec echo x{}y z + ;
		find a b -exec echo : {} +
		find a -exec cat nope {} +
		find a -exec cat nope ;
		find d -name *.go -execdir cp {} z ;
		find d -name *.go -execdir echo {} +
		find . -name sub -prune -exec rm -r {} +
		find . -name a -delete
		find d ld -delete
		find . -delete
		find . -type d -empty -delete
		find . -name d -delete
		find . -path ./d -prune -o -name a -delete
		find . -name a b
		find . -name
		find . ( -name a
		find . -name a )
		find . -o
		find . -type x
		find . -newer nope
		find . -exec echo {}
	`)) {
		var results [2]result
		var trees [2]map[string]string
		for i, run := range []runner{ours, gnu} {
			dir, when := linkedFixture(t), time.Now().Add(-36*time.Hour)
			succeed(t, dir, "touch recent")
			must(t, os.Chtimes(filepath.Join(dir, "recent"), when, when))
			results[i], trees[i] = run(t, dir, "", words(strings.TrimSpace(command))...), tree(t, dir)
			// GNU's order is the file system's.
			lines := strings.FieldsFunc(results[i].stdout, func(r rune) bool { return r == '\n' || r == 0 })
			results[i].stdout = strings.Join(slices.Sorted(slices.Values(lines)), "\n")
		}
		compare(t, command, results[0], results[1])
		if difference := changes(trees[1], trees[0]); difference != "" {
			t.Errorf("%s: unlike GNU, we leave %q", command, difference)
		}
	}
}

func TestPathsMatchGNU(t *testing.T) {
	needGNU(t)
	dir := linkedFixture(t)
	must(t, os.Symlink("loop", filepath.Join(dir, "loop")))
	must(t, os.Symlink(filepath.Join(dir, "d"), filepath.Join(dir, "absolute")))
	for _, command := range []string{"realpath", "realpath -e", "realpath -m", "realpath --relative-to=lsub", "readlink", "readlink -f"} {
		argv := words(command + " . / a la lsub/.. d/up dangling nope nope/ nope/x a/ a/x absolute/sub/../a d//sub/ ''")
		compare(t, command, ours(t, dir, "", argv...), gnu(t, dir, "", argv...))
	}
	for _, command := range []string{"realpath loop", "realpath -s la lsub/..", "readlink -n la"} {
		compare(t, command, ours(t, dir, "", words(command)...), gnu(t, dir, "", words(command)...))
	}
}

func TestJqMatchesTheOriginal(t *testing.T) {
	testenv.Program(t, "jq")
	compareEach(t, `
		jq .
		jq -r .version
		jq -c .list[]
		jq -j .name,.version
		jq -S --tab .
		jq --indent 1 .exports
		jq --arg v 2.0 .version=$v
		jq --argjson v {"z":1,"a":2} .new=$v|.exports.types="t"|.also=1
		jq del(.name)|.list[0].c=3
		jq -c {version,name,"a":1}
		jq -c .list|map({b,a})
		jq -c .list[0]|.z=1|.c=2
		jq -c .list[].z=1
		jq -c .exports+{"types":1,"node":2}
		jq -c .exports|keys,keys_unsorted,to_entries,[.[]],map(.),add,tojson,tostring,"\(.)",@json,@base64,flatten,(to_entries|sort_by(.key)|from_entries),with_entries(.key|=ascii_upcase),[leaf_paths],(map_values(tojson)|join(","))
		jq -c .exports|with_entries(.value+="!")
		jq -c .exports[]|="x"
		jq -c [paths],[..],[paths(type=="number")]
		jq -c [.name[]?,.list[].a?]
		jq -r .list[]|[.a,.b]|@tsv
		jq -c .list|sort_by(-.a)|first
		jq -e .nope
		jq -e .name
		jq -sc .,length
		jq -Rc .
		jq -Rs .
		jq -nc [inputs.name]
		jq -nc $ARGS.positional --args x y
		jq -n --rawfile t b $t,env.TZ,$ENV.TZ
		jq .name.x
		jq .name|halt_error(7)
		jq .[
		jq nope
		jq . nope
		jq --argjson v { .
	`, `{"version":"1.0","name":"é<\n>","exports":{"require":"r","import":"i","default":"d"},"list":[{"b":1.5,"a":1},{"a":2,"b":null}],"none":{},"empty":[]}`+"\n")
}
