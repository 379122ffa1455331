package exactjson

import (
	"math/rand/v2"
	"reflect"
	"testing"
	"time"
)

// own encodes itself, as the types that use this package do.
type own []string

func (o own) MarshalJSON() ([]byte, error) { return Marshal([]string(o)) }

func (o *own) UnmarshalJSON(data []byte) (err error) {
	*o, err = Unmarshal[[]string](data)
	return err
}

type embedded struct{ Inner string }

type message struct {
	embedded
	Text  string
	List  []string
	Pair  [2]string
	Table map[string][]string
	Next  *message
	Own   own
	Bytes []byte
	When  time.Time
}

func sample(text string) message {
	return message{
		embedded{text}, text, []string{text}, [2]string{"", text}, map[string][]string{text: {text}, "": {}},
		&message{Text: text}, own{text}, []byte(text), time.Unix(1, 0).UTC(),
	}
}

func TestAnyBytesComeBack(t *testing.T) {
	pieces := []string{"a", "é", "\x00", "\"", "\xff", "\x80", "\xc3", "\xf4\x8f", "\xed\xa0\x80", "\uFFFD", "\U0010FF7F", "\U0010FF80", "\U0010FFFF"}
	r := rand.New(rand.NewPCG(1, 0))
	for range 2000 {
		text := ""
		for range 1 + r.IntN(6) {
			text += pieces[r.IntN(len(pieces))]
		}
		sent := sample(text)
		data, err := Marshal(sent)
		if err != nil || !reflect.DeepEqual(sent, sample(text)) {
			t.Fatalf("%q: encoding gave %v, and left %+v", text, err, sent)
		}
		if got, err := Unmarshal[message](data); err != nil || !reflect.DeepEqual(got, sent) {
			t.Fatalf("%q came back as %+v, %v", text, got, err)
		}
	}
}

func TestTextIsPlainJSON(t *testing.T) {
	if data, err := Marshal(map[string]string{"name": "café"}); string(data) != `{"name":"café"}` || err != nil {
		t.Errorf("got %s, %v", data, err)
	}
}
