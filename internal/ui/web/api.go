package web

import (
	"encoding/json"
	"net/http"
	"strconv"

	"devctl/internal/ui/board"
)

const (
	// maxLines is the most lines in one reply. A page that has fallen further behind skips
	// ahead, so a burst can't swamp it.
	maxLines = 300

	maxRequestBytes = 1 << 20
)

func reply[T any](w http.ResponseWriter, status int, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // it fails only if the page has gone
}

func (s *Server) state(w http.ResponseWriter, _ *http.Request) {
	reply(w, http.StatusOK, s.board.Snapshot())
}

// A linesReply is the last batch of the lines that were asked for.
type linesReply struct {
	Lines board.Lines `json:"lines"`
	More  bool        `json:"more"`  // earlier ones were left out
	Total int         `json:"total"` // of the source and search, at any time
}

// lines selects by source and search, and by the IDs to come after and before.
func (s *Server) lines(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	all := s.board.Snapshot().Lines.Select(query.Get("source"), query.Get("search"))
	lines := all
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
	from := max(len(lines)-maxLines, 0)
	reply(w, http.StatusOK, linesReply{append(board.Lines{}, lines[from:]...), from > 0, len(all)})
}

func (s *Server) begin(w http.ResponseWriter, r *http.Request) {
	var request board.Request
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	decoder.DisallowUnknownFields() // a misspelt name would mean the whole stack
	if err := decoder.Decode(&request); err != nil {
		http.Error(w, "cannot read the request: "+err.Error(), http.StatusBadRequest)
		return
	}
	id, err := s.board.Begin(request)
	if err != nil {
		http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		return
	}
	reply(w, http.StatusAccepted, map[string]int{"id": id})
}

// byID answers a request to act on the operation or question that its path numbers.
func byID(act func(id int)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		id, err := strconv.Atoi(r.PathValue("id"))
		if err != nil {
			http.NotFound(w, r)
			return
		}
		act(id)
		w.WriteHeader(http.StatusNoContent)
	}
}
