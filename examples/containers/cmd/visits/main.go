// Visits is each of the example's services, and its test.
//
//	counter FILE   add one to the number in FILE for each POST
//	api URL        count each visit with the counter at URL
//	front URL      answer with the page at URL
//	test URL       print a page, and check that it is this stack's
package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: visits counter FILE | api URL | front URL | test URL")
	}
	stack := os.Getenv("DEVCTL_INSTANCE")
	switch command, argument := os.Args[1], os.Args[2]; command {
	case "counter":
		var mu sync.Mutex
		serve(everyAddress, "POST /{$}", func() (string, error) {
			mu.Lock()
			defer mu.Unlock()
			return increment(argument)
		})
	case "api":
		serve("127.0.0.1", "GET /{$}", func() (string, error) {
			count, err := bodyOf(http.Post(argument, "", nil))
			return fmt.Sprintf("visit %s of %s\n", count, stack), err
		})
	case "front":
		serve(everyAddress, "GET /{$}", func() (string, error) { return bodyOf(http.Get(argument)) })
	case "test":
		page, err := bodyOf(http.Get(argument))
		if err != nil {
			log.Fatal(err)
		}
		fmt.Print(page)
		if !strings.HasSuffix(page, " of "+stack+"\n") {
			log.Fatal("that is not the api of ", stack)
		}
	default:
		log.Fatal("visits has no command ", command)
	}
}

// everyAddress is for a container, since a published port doesn't reach its loopback.
const everyAddress = "0.0.0.0"

func serve(host, pattern string, answer func() (string, error)) {
	http.HandleFunc("/healthz", func(http.ResponseWriter, *http.Request) {})
	http.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) {
		text, err := answer()
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		log.Print(text)
		fmt.Fprint(w, text)
	})
	log.Print("listening on port ", os.Getenv("PORT"))
	log.Fatal(http.ListenAndServe(host+":"+os.Getenv("PORT"), nil))
}

func increment(file string) (string, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return "", err
	}
	count, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return "", err
	}
	next := strconv.Itoa(count + 1)
	return next, os.WriteFile(file, []byte(next), 0o644)
}

func bodyOf(response *http.Response, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, body)
	}
	return string(body), err
}
