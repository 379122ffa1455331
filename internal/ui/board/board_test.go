package board

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"devctl/sys/redact"
)

func TestParse(t *testing.T) {
	for raw, want := range map[string][]Span{
		"":                                   nil,
		"line\r":                             {{Text: "line"}},
		"10%\r\x1b[K100%":                    {{Text: "100%"}},
		"é\tb":                               {{Text: "é       b"}},
		"ab\bc":                              {{Text: "ac"}},
		"a\xffb\u009b":                       {{Text: "a\ufffdb"}},
		"a\x1b]0;title\ab\x1b]8;;x\x1b\\c":   {{Text: "abc"}},
		"a\x1b(B\x1b[?25l\x1b[>4;2mb\x1b[3":  {{Text: "a"}, {Text: "b"}},
		"\x1b[1;31ma\x1b[22mb\x1b[mc":        {{"a", Style{Colour: "1", Bold: true}}, {"b", Style{Colour: "1"}}, {Text: "c"}},
		"\x1b[92;104ma":                      {{"a", Style{Colour: "10", Background: "12"}}},
		"\x1b[38;5;208;48;2;1;2;3;4ma":       {{"a", Style{Colour: "208", Background: "#010203", Underline: true}}},
		"\x1b[38:2::255:0:0;58;5;1;4:0;3ma":  {{"a", Style{Colour: "#ff0000", Italic: true}}},
		"\x1b[38;5;999ma\x1b[38;2;1mb\x1b[m": {{"a", Style{Colour: "255"}}, {Text: "b"}},
	} {
		if got, _ := parse(raw, Style{}); !reflect.DeepEqual(got, want) {
			t.Errorf("%q gave %+v, want %+v", raw, got, want)
		}
	}
}

func FuzzParseLeavesNoControl(f *testing.F) {
	for _, seed := range []string{"\x1b", "\x1b]", "\x1b]\x1b", "\x1b[m", "\x1b\x1b[2J", "\x1b[38:m", "\x1b é\x9b", strings.Repeat("世", maxLineBytes)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		spans, _ := parse(raw, Style{})
		if text := join(shorten(spans)); !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
			t.Errorf("%q gave %q", raw, text)
		}
	})
}

func texts(lines Lines) (all []string) {
	for _, line := range lines {
		all = append(all, line.Text)
	}
	return all
}

func TestASecretIsMaskedHoweverItComes(t *testing.T) {
	m := masker{}.with([]string{"hunter2-secret"})
	padding := strings.Repeat(".", maxLineBytes-10)
	for name, entries := range map[string][]entry{
		"coloured":  {{text: "hun\x1b[31mter2-secret"}},
		"in halves": {{text: "hunter2", partial: true}, {text: "-secret"}},
		"at a cut":  {{text: padding + "hunter2-secret"}},
	} {
		var h scrollback
		h.add(entries, m)
		if got := texts(h.lines); len(got) != 1 || strings.TrimPrefix(got[0], padding) != redact.Mask {
			t.Errorf("%s: %q", name, got)
		}
	}
}

func TestOnlyItsWriterFinishesALine(t *testing.T) {
	var h scrollback
	h.add([]entry{{channel: channel{writer: 1}, text: "half", partial: true}, {channel: channel{writer: 2}, text: "other"}, {channel: channel{writer: 1}, text: " a line"}}, masker{})
	if got, want := texts(h.lines), []string{"other", "half a line"}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestANoisySourcePushesOutOnlyItsOwn(t *testing.T) {
	var h scrollback
	var in inbox
	h.add([]entry{{channel: channel{source: "quiet"}, text: "rare"}, {channel: channel{source: "noisy"}, text: "first"}}, masker{})
	handedOut := h.lines
	for i := range 10 * keptLines {
		in.put(entry{channel: channel{source: "noisy"}, text: fmt.Sprint(i)})
		if i%(3*keptLines) == 0 || i == 10*keptLines-1 {
			arrived, _ := in.take()
			h.add(arrived, masker{})
		}
	}
	noisy := texts(h.lines.Select("noisy", ""))
	if len(noisy) < keptLines || len(noisy) > 2*keptLines || noisy[len(noisy)-keptLines] != fmt.Sprint(9*keptLines) {
		t.Errorf("it kept %d lines, from %s", len(noisy), noisy[0])
	}
	if len(h.lines.Select("", "RARE")) != 1 {
		t.Error("the quiet source's line has gone")
	}
	if got := texts(handedOut); !reflect.DeepEqual(got, []string{"rare", "first"}) {
		t.Errorf("lines that were handed out became %q", got)
	}
}

func TestATitleHoldsNoSecretParam(t *testing.T) {
	request := Request{Verb: RunTask, Name: "deploy", Params: map[string]string{"pass": "abc", "target": "prod"}}
	if got, want := request.title(Node{}), "run deploy pass=******** target=prod"; got != want {
		t.Errorf("the title is %q, want %q", got, want)
	}
}

func TestAnUnfinishedLineShowsNoPartOfASecret(t *testing.T) {
	const line = "the token is hunter2-secret."
	var h scrollback
	for n := 1; n <= len(line); n++ {
		h.add([]entry{{text: line[:n], partial: true, restates: true}}, masker{}.with([]string{"hunter2-secret"}))
		if got := texts(h.lines); len(got) != 1 || strings.Contains(got[0], "hun") || !strings.HasPrefix(got[0], line[:min(n, 13)]) {
			t.Fatalf("%q shows as %q", line[:n], got)
		}
	}
	if last := h.lines[0]; last.Replaces != 1 || last.Text != "the token is "+redact.Mask+"." {
		t.Errorf("it ends as %+v", last)
	}
}

func TestAnUnfinishedURLShowsNoPassword(t *testing.T) {
	for raw, want := range map[string]string{
		"at postgres://me:hunt":       "at postgres://me:",
		"at http://localhost:8080":    "at http://localhost:8080",
		"at http://localhost:80/a:b":  "at http://localhost:80/a:b",
		"at http://localhost, step:a": "at http://localhost, step:a",
	} {
		if got := (masker{}).withhold(raw); got != want {
			t.Errorf("%q shows as %q", raw, got)
		}
	}
}

func TestAColourLastsForItsWriterAlone(t *testing.T) {
	other := channel{writer: 2}
	var h scrollback
	h.add([]entry{
		{text: "\x1b[31mred"}, {channel: other, text: "plain"}, {text: "still \x1b[32m", partial: true}, {text: "green"}, {text: "green\x1b[m"}, {text: "plain"},
	}, masker{})
	var got []string
	for _, line := range h.lines {
		got = append(got, line.Spans[0].Colour)
	}
	if want := []string{"1", "", "1", "2", ""}; !reflect.DeepEqual(got, want) {
		t.Errorf("the lines begin in the colours %q, want %q", got, want)
	}
}

func TestAbbreviationsDiffer(t *testing.T) {
	const same = "payments-reconciliation"
	names := []string{"api", same + "-eu-1", same + "-eu-2", "a-" + same, "b-" + same, same + "-x-" + same, same + "-y-" + same, "日本語の長い長い長い長い名前"}
	for width := 8; width < 60; width++ {
		seen := map[string]bool{}
		for name, short := range Abbreviate(names, width) {
			fits := utf8.RuneCountInString(name) <= width
			if seen[short] || utf8.RuneCountInString(short) > width || fits && short != name {
				t.Errorf("in %d, %s is %s", width, name, short)
			}
			seen[short] = true
		}
	}
}
