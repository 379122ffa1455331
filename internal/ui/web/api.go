package web

import (
	"encoding/json"
	"errors"
	"net/http"
	"strconv"

	"devctl/internal/ui/board"
)

const (
	// maxLines is the most lines in one reply. A page that has fallen further behind skips
	// ahead, so a burst can't swamp it.
	maxLines = 300

	maxRequestBytes = 1 << 20

	// labelWidth is the most characters of the name beside a line.
	labelWidth = 18
)

func reply[T any](w http.ResponseWriter, status int, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // it fails only if the page has gone
}

// respond replies with a value, unless getting it failed.
func respond[T any](w http.ResponseWriter, value T, err error) {
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	reply(w, http.StatusOK, value)
}

// A boardHandler answers a request about one stack.
type boardHandler func(*board.Board, http.ResponseWriter, *http.Request)

// onBoard finds the stack that a request is about. A server of one stack has no other.
func (s *Server) onBoard(handle boardHandler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if s.machine == nil {
			handle(s.board, w, r)
			return
		}
		switch b, err := s.machine.Board(r.Context(), r.URL.Query().Get("stack")); {
		case errors.Is(err, board.ErrNoStack):
			http.Error(w, err.Error(), http.StatusNotFound)
		case err != nil:
			http.Error(w, err.Error(), http.StatusInternalServerError)
		default:
			handle(b, w, r)
		}
	}
}

func (s *Server) stacks(w http.ResponseWriter, r *http.Request) {
	stacks, err := s.machine.Stacks(r.Context())
	respond(w, stacks, err)
}

type stateReply struct {
	*board.Snapshot
	Timeline board.Timeline    `json:"timeline"` // of the run that was asked for
	Labels   map[string]string `json:"labels"`   // for the names beside lines of output
}

func state(b *board.Board, w http.ResponseWriter, r *http.Request) {
	snapshot := b.Snapshot()
	reply(w, http.StatusOK, stateReply{snapshot, snapshot.Timeline(scopeOf(r).Run), board.Abbreviate(snapshot.Sources(), labelWidth)})
}

func scopeOf(r *http.Request) board.Scope {
	return board.Scope{Source: r.URL.Query().Get("source"), Run: r.URL.Query().Get("run")}
}

func search(b *board.Board, w http.ResponseWriter, r *http.Request) {
	matches, err := b.Search(r.Context(), scopeOf(r), r.URL.Query().Get("search"))
	respond(w, matches, err)
}

func around(b *board.Board, w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	excerpt, err := b.Around(r.Context(), query.Get("source"), query.Get("place"), query.Get("search"))
	respond(w, excerpt, err)
}

// A linesReply is the last batch of the lines that were asked for.
type linesReply struct {
	Lines board.Lines `json:"lines"`
	More  bool        `json:"more"` // earlier ones were left out
}

// lines selects recent ones by scope and search, and by the IDs to come after and before.
func lines(b *board.Board, w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	lines, err := b.Lines(scopeOf(r))
	for _, bound := range []string{"after", "before"} {
		switch id, err := strconv.Atoi(query.Get(bound)); {
		case !query.Has(bound):
		case err != nil:
			http.Error(w, bound+" must be the id of a line", http.StatusBadRequest)
			return
		case bound == "after":
			lines = lines[lines.Before(id+1):]
		default:
			lines = lines[:lines.Before(id)]
		}
	}
	lines = lines.Select("", query.Get("search"))
	from := max(len(lines)-maxLines, 0)
	respond(w, linesReply{append(board.Lines{}, lines[from:]...), from > 0}, err)
}

func begin(b *board.Board, w http.ResponseWriter, r *http.Request) {
	var request board.Request
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	decoder.DisallowUnknownFields() // a misspelt name would mean the whole stack
	if err := decoder.Decode(&request); err != nil {
		http.Error(w, "cannot read the request: "+err.Error(), http.StatusBadRequest)
		return
	}
	id, err := b.Begin(request)
	if err != nil {
		http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		return
	}
	reply(w, http.StatusAccepted, map[string]int{"id": id})
}

// byID answers a request to act on the operation or question that its path numbers.
func byID(act func(b *board.Board, id int)) boardHandler {
	return func(b *board.Board, w http.ResponseWriter, r *http.Request) {
		id, err := strconv.Atoi(r.PathValue("id"))
		if err != nil {
			http.NotFound(w, r)
			return
		}
		act(b, id)
		w.WriteHeader(http.StatusNoContent)
	}
}
