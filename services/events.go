package services

import "time"

// A phase is the step that a service is at. Each one but idle and running is
// waiting for exactly one piece of work to report, so a hook or a spawn is
// never abandoned: it is cancelled, and then waited for.
type phase uint8

const (
	idle phase = iota
	preStart
	spawning
	starting // alive, and not yet ready
	postStart
	running
	backingOff
	preStop
	terminating
	cleaningUp // post_stop, and whatever hooks left behind
)

type eventKind uint8

const (
	startRequested eventKind = iota
	stopRequested
	hookEnded
	spawnEnded
	probed
	woke // the machine slept or the service was frozen, so a failed probe means nothing
	exited
	timerFired // the startup timeout, or the end of a backoff
)

type event struct {
	kind       eventKind
	generation int // of the work that reports; requests have none
	at         time.Time
	spec       *Spec
	err        error
	exit       Exit
	dataServer string // what a spawn or a probe has shown the service to be
}

type effectKind uint8

const (
	runHook effectKind = iota
	spawn
	cancelStep // the hook or spawn in progress
	startProbes
	setTimer
	cancelWatch // the probes and the timer
	terminate
	cleanUp // with the hook, if one is named
	note
)

type effect struct {
	kind  effectKind
	hook  HookName
	delay time.Duration
	text  string
}

func noting(text string) effect { return effect{kind: note, text: text} }
