package containers

import (
	"crypto/sha256"
	"encoding/hex"
	"path/filepath"
	"strings"

	"devctl/containers/internal/api"
	"devctl/containers/mounts"
)

const (
	labelStack   = "devctl.stack"
	labelHome    = "devctl.home"
	labelService = "devctl.service" // on a service's container
	labelTask    = "devctl.task"    // on a task's container
	labelRun     = "devctl.run"     // on that, and on its helper: Spec.Run
	labelVolume  = "devctl.volume"  // on a stack's volume: its name in the config
)

// Owner is a stack. Project and Instance only make names readable: what is the
// stack's is decided by labels, which hold StackID and a hash of Home.
type Owner struct {
	Project  string `json:"project"`
	Instance string `json:"instance"`
	StackID  string `json:"stack_id"`
	Home     string `json:"home"`
}

type labels map[string]string

func (o Owner) homeHash() string { return digest(filepath.Clean(o.Home))[:16] }

func (o Owner) labels() labels {
	return labels{labelStack: o.StackID, labelHome: o.homeHash()}
}

func (l labels) with(key, value string) labels {
	l[key] = value
	return l
}

func (o Owner) owns(l labels) bool {
	return l[labelStack] == o.StackID && l[labelHome] == o.homeHash()
}

// filter narrows a listing. It is no proof: some engines match any one label.
func (o Owner) filter() string { return api.Filter("label", labelStack+"="+o.StackID) }

// name is the name of the stack's network, and begins all its other names.
func (o Owner) name() string {
	return strings.Join([]string{"devctl", safePrefix(o.Project), safePrefix(o.Instance), safePrefix(o.StackID), o.homeHash()[:4]}, "-")
}

// nameOf is the engine's name for one of the stack's services or volumes. No
// two give the same, and none holds a dot, which is left for helpers and marks.
func (o Owner) nameOf(part string) string {
	if like := safePrefix(part); like != part || strings.Contains(part, "--") {
		part = like + "--" + digest(part)[:8]
	}
	return o.name() + "-" + part
}

// safePrefix returns the start of text, in the characters that every engine accepts.
func safePrefix(text string) string {
	like := strings.Map(func(r rune) rune {
		if r == '.' || !mounts.IsNameRune(r) {
			return '-'
		}
		return r
	}, text)
	return like[:min(len(like), 24)]
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}
