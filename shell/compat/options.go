package compat

import (
	"fmt"
	"slices"
	"strings"
)

// The library has seven of set's options and seven of shopt's, and no shopt -p.

// Option is one of set -o's or shopt's.
type Option string

// The options that something acts on.
const (
	ErrExit   Option = "errexit"
	NoClobber Option = "noclobber"
	PipeFail  Option = "pipefail"

	allExport         Option = "allexport"
	braceExpand       Option = "braceexpand"
	dotGlob           Option = "dotglob"
	errTrace          Option = "errtrace"
	extGlob           Option = "extglob"
	failGlob          Option = "failglob"
	funcTrace         Option = "functrace"
	globStar          Option = "globstar"
	inheritErrExit    Option = "inherit_errexit"
	lastPipe          Option = "lastpipe"
	noCaseGlob        Option = "nocaseglob"
	noCaseMatch       Option = "nocasematch"
	noExec            Option = "noexec"
	noGlob            Option = "noglob"
	noUnset           Option = "nounset"
	nullGlob          Option = "nullglob"
	patsubReplacement Option = "patsub_replacement"
	physical          Option = "physical"
	xpgEcho           Option = "xpg_echo"
	xTrace            Option = "xtrace"
)

// All of bash's options, in the order in which it lists them. Those that are
// neither above nor refused matter only at a prompt.
const (
	setOptions = "allexport braceexpand emacs errexit errtrace functrace hashall histexpand history ignoreeof interactive-comments " +
		"keyword monitor noclobber noexec noglob nolog notify nounset onecmd physical pipefail posix privileged verbose vi xtrace"
	shoptOptions = "autocd assoc_expand_once cdable_vars cdspell checkhash checkjobs checkwinsize cmdhist compat31 compat32 compat40 " +
		"compat41 compat42 compat43 compat44 complete_fullquote direxpand dirspell dotglob execfail expand_aliases extdebug extglob " +
		"extquote failglob force_fignore globasciiranges globskipdots globstar gnu_errfmt histappend histreedit histverify hostcomplete " +
		"huponexit inherit_errexit interactive_comments lastpipe lithist localvar_inherit localvar_unset login_shell mailwarn " +
		"no_empty_cmd_completion nocaseglob nocasematch noexpand_translation nullglob patsub_replacement progcomp progcomp_alias " +
		"promptvars restricted_shell shift_verbose sourcepath varredir_close xpg_echo"
	optionsOnAtStart = "braceexpand hashall interactive-comments checkwinsize cmdhist complete_fullquote extquote force_fignore " +
		"globasciiranges globskipdots hostcomplete interactive_comments patsub_replacement progcomp promptvars sourcepath"

	// optionLetters are in the order of $-.
	optionLetters = "a:allexport b:notify e:errexit f:noglob h:hashall k:keyword m:monitor n:noexec p:privileged t:onecmd u:nounset " +
		"v:verbose x:xtrace B:braceexpand C:noclobber E:errtrace H:histexpand P:physical T:functrace"
)

func hasOption(options, name string) bool { return slices.Contains(strings.Fields(options), name) }

func defaultOptions() map[Option]bool {
	options := make(map[Option]bool, 24)
	for name := range strings.FieldsSeq(optionsOnAtStart) {
		options[Option(name)] = true
	}
	return options
}

// Has reports whether an option is on.
func (in *Interpreter) Has(option Option) bool { return in.options[option] }

func (in *Interpreter) enabled(options string) string {
	return strings.Join(slices.DeleteFunc(strings.Fields(options), func(name string) bool { return !in.options[Option(name)] }), ":")
}

func (in *Interpreter) optionLetters() (letters string) {
	for pair := range strings.FieldsSeq(optionLetters) {
		if in.options[Option(pair[2:])] {
			letters += pair[:1]
		}
	}
	if in.mainPath == "" {
		letters += "c"
	}
	return letters
}

// optionChange is an option that set turns on or off. With no name, it is -o or +o alone.
type optionChange struct {
	name string
	on   bool
}

// parseSet splits the arguments of set. The parameters are nil if they stay as they are.
func parseSet(args []string) (changes []optionChange, parameters []string, err error) {
	for len(args) > 0 && args[0] != "" && strings.ContainsAny(args[0][:1], "-+") {
		arg := args[0]
		args = args[1:]
		if arg == "--" {
			return changes, append([]string{}, args...), nil
		} else if arg == "-" {
			changes = append(changes, optionChange{string(xTrace), false})
			break
		}
		for _, letter := range arg[1:] {
			_, rest, known := strings.Cut(optionLetters, string(letter)+":")
			name, _, _ := strings.Cut(rest, " ")
			switch {
			case letter != 'o' && !known:
				return nil, nil, fmt.Errorf("unknown option %c%c", arg[0], letter)
			case letter != 'o' || len(args) == 0 || strings.IndexAny(args[0], "-+") == 0:
			case !hasOption(setOptions, args[0]):
				return nil, nil, fmt.Errorf("unknown option %q", args[0])
			default:
				name, args = args[0], args[1:]
			}
			changes = append(changes, optionChange{name, arg[0] == '-'})
		}
	}
	if len(args) == 0 {
		args = nil
	}
	return changes, args, nil
}

// SetOptions is the set builtin.
func (in *Interpreter) SetOptions(args []string) int {
	if len(args) == 0 {
		return in.listAssignments()
	}
	changes, parameters, err := parseSet(args)
	if err != nil {
		return in.Fail(2, "set: %v", err)
	}
	for _, change := range changes {
		if change.name == "" {
			in.print("set", in.describeOptions(strings.Fields(setOptions), !change.on, true))
		} else {
			in.options[Option(change.name)] = change.on
		}
	}
	if parameters != nil {
		in.runner.Params, in.setParameters = parameters, true
	}
	return 0
}

func (in *Interpreter) describeOptions(names []string, asCommands, ofSet bool) string {
	var out strings.Builder
	for _, name := range names {
		state, command := "off", "shopt -u"
		if ofSet {
			command = "set +o"
		}
		if in.options[Option(name)] {
			state, command = "on", strings.NewReplacer("-u", "-s", "+o", "-o").Replace(command)
		}
		if asCommands {
			fmt.Fprintf(&out, "%s %s\n", command, name)
		} else {
			fmt.Fprintf(&out, "%-15s\t%s\n", name, state)
		}
	}
	return out.String()
}

func (in *Interpreter) shopt(args []string) (status int) {
	flags, names, err := ParseFlags(args, "opqsu")
	if err != nil {
		return in.Fail(2, "shopt: %v", err)
	} else if flags.Has("s") && flags.Has("u") {
		return in.Fail(1, "shopt: give -s or -u, and not both")
	}
	options := shoptOptions
	if flags.Has("o") {
		options = setOptions
	}
	var shown []string
	if len(names) == 0 {
		shown = slices.DeleteFunc(strings.Fields(options), func(name string) bool {
			return flags.Has("su") && in.options[Option(name)] != flags.Has("s")
		})
	}
	for _, name := range names {
		switch {
		case !hasOption(options, name):
			status = in.Fail(1, "shopt: unknown option %q", name)
		case flags.Has("su"):
			in.options[Option(name)] = flags.Has("s")
		default:
			shown, status = append(shown, name), max(status, statusOf(in.options[Option(name)]))
		}
	}
	if flags.Has("q") || len(shown) == 0 {
		return status
	}
	return max(status, in.print("shopt", in.describeOptions(shown, flags.Has("p"), flags.Has("o"))))
}
