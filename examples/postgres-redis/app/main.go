// App is a guestbook: notes are in PostgreSQL, and visits are counted in Redis. It
// goes through psql and redis-cli so that the example needs no modules.
package main

import (
	"bytes"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/exec"
	"strings"
)

func main() {
	http.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		count := exec.Command("redis-cli", "-u", os.Getenv("REDIS_URL"), "INCR", "visits")
		relay(w, "visit ", count, sql("SELECT text FROM notes ORDER BY id", ""))
	})
	http.HandleFunc("POST /{$}", func(w http.ResponseWriter, r *http.Request) {
		relay(w, "", sql("INSERT INTO notes (text) VALUES (:'note')", r.FormValue("note")))
	})
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), nil))
}

// sql prepares a statement, in which psql quotes note for :'note'.
func sql(statement, note string) *exec.Cmd {
	cmd := exec.Command("psql", os.Getenv("DATABASE_URL"), "-qtAX", "-v", "ON_ERROR_STOP=1", "-v", "note="+note)
	cmd.Stdin = strings.NewReader(statement)
	return cmd
}

// relay answers with heading and what the commands print. It holds that back
// until all have succeeded, since the first write settles the status.
func relay(w http.ResponseWriter, heading string, commands ...*exec.Cmd) {
	page := bytes.NewBufferString(heading)
	for _, cmd := range commands {
		cmd.Stdout, cmd.Stderr = page, os.Stderr
		if err := cmd.Run(); err != nil {
			http.Error(w, cmd.Args[0]+": "+err.Error(), http.StatusBadGateway)
			return
		}
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	fmt.Fprint(w, page)
}
