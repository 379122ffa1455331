package coreutils

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// findWords are the parts of an expression, with "=" after those that take a value.
const findWords = "-maxdepth= -mindepth= -depth -regextype= " +
	"-name= -iname= -path= -ipath= -wholename= -regex= -iregex= -type= -empty -size= -newer= -mtime= -mmin= -perm= -executable -true -false " +
	"-print -print0 -printf= -prune -quit -delete -exec -execdir"

type findParser struct {
	*finder
	args      []string
	at        int
	err       *FlagError // the first
	regexType string
	acts      bool // there is an action, so no -print is implied
	prunes    bool
	deletes   bool
}

func parseFind(args []string) (*finder, *FlagError) {
	p := findParser{finder: &finder{maxDepth: math.MaxInt}, args: args, regexType: "emacs"}
	for p.peek("-L", "-P") {
		p.follow = p.next() == "-L"
	}
	for ; p.at < len(args) && !p.peek("(", "!") && (len(args[p.at]) < 2 || args[p.at][0] != '-'); p.at++ {
		p.starts = append(p.starts, p.at)
	}
	expression := always
	if p.at < len(args) {
		expression = p.alternatives()
	}
	if p.at < len(args) {
		p.next()
		p.reject("a ) closes nothing")
	}
	if p.deletes && p.prunes && !p.depthFirst {
		p.reject("-prune protects nothing from -delete, which visits a folder after its files; use -not -path")
	}
	p.depthFirst = p.depthFirst || p.deletes
	if !p.acts {
		expression = p.both(expression, p.printer('\n'))
	}
	p.expression = expression
	return p.finder, p.err
}

func always(*found) bool { return true }

// reject blames the argument that was read last, and ends the parse.
func (p *findParser) reject(format string, args ...any) predicate {
	if p.err == nil {
		p.err = &FlagError{p.at - 1, fmt.Sprintf(format, args...)}
	}
	p.at = len(p.args)
	return always
}

func (p *findParser) peek(words ...string) bool {
	return p.at < len(p.args) && slices.Contains(words, p.args[p.at])
}

func (p *findParser) next() string {
	p.at++
	return p.args[p.at-1]
}

func (p *findParser) accept(words ...string) bool {
	ok := p.peek(words...)
	if ok {
		p.at++
	}
	return ok
}

func (p *findParser) alternatives() predicate {
	left := p.conjunction()
	if !p.accept("-o", "-or") {
		return left
	}
	right := p.alternatives()
	return func(file *found) bool { return left(file) || !p.quit && right(file) }
}

func (p *findParser) conjunction() predicate {
	left := p.operand()
	if p.at == len(p.args) || p.peek("-o", "-or", ")") {
		return left
	}
	p.accept("-a", "-and")
	return p.both(left, p.conjunction())
}

func (f *finder) both(left, right predicate) predicate {
	return func(file *found) bool { return left(file) && !f.quit && right(file) }
}

func (p *findParser) operand() predicate {
	switch {
	case p.at == len(p.args) || p.peek("-o", "-or", "-a", "-and", ")"):
		return p.reject("an operator or a parenthesis lacks its expression")
	case p.accept("!", "-not"):
		inner := p.operand()
		return func(file *found) bool { return !inner(file) }
	case p.accept("("):
		inner := p.alternatives()
		if !p.accept(")") {
			return p.reject("a ( is not closed")
		}
		return inner
	}
	word, known := p.next(), strings.Fields(findWords)
	switch {
	case !strings.HasPrefix(word, "-"):
		return p.reject("'%s' is out of place; paths come first, and a pattern needs quotes", word)
	case slices.Contains(known, word+"=") && p.at == len(p.args):
		return p.reject("%s needs a value", word)
	case slices.Contains(known, word+"="):
		return p.withValue(word, p.next())
	case slices.Contains(known, word) && !strings.HasSuffix(word, "="):
		return p.plain(word)
	}
	return p.reject("unknown flag %s; devctl's portable version takes %s", word, strings.ReplaceAll(findWords, "=", ""))
}

func (p *findParser) plain(word string) predicate {
	switch word {
	case "-depth":
		p.depthFirst = true
	case "-false":
		return func(*found) bool { return false }
	case "-empty":
		return p.isEmpty
	case "-executable":
		return func(file *found) bool { return isExecutable(p.path(file.name)) }
	case "-prune":
		p.prunes = true
		return func(*found) bool { p.pruned = true; return true }
	case "-quit":
		return func(*found) bool { p.quit = true; return true }
	case "-print":
		return p.printer('\n')
	case "-print0":
		return p.printer(0)
	case "-delete":
		p.acts, p.deletes = true, true
		return p.delete
	case "-exec", "-execdir":
		return p.exec(word)
	}
	return always
}

func (p *findParser) withValue(word, value string) predicate {
	var test predicate
	var err error
	switch word {
	case "-maxdepth", "-mindepth":
		depth, err := strconv.ParseUint(value, 10, 31)
		if err != nil {
			return p.reject("invalid number '%s' for %s", value, word)
		}
		if word == "-maxdepth" {
			p.maxDepth = int(depth)
		} else {
			p.minDepth = int(depth)
		}
		return always
	case "-regextype":
		p.regexType = value
		if !slices.Contains([]string{"emacs", "posix-basic", "sed", "posix-extended", "egrep", "posix-egrep"}, value) {
			return p.reject("devctl's portable version takes -regextype emacs, posix-basic or posix-extended")
		}
		return always
	case "-newer":
		r := &reference{name: value}
		p.references = append(p.references, r)
		return func(file *found) bool { return file.info.ModTime().After(r.modified) }
	case "-name", "-iname", "-path", "-ipath", "-wholename":
		test, err = globTest(word, value)
	case "-regex", "-iregex":
		test, err = regexTest(value, p.regexType, word == "-iregex")
	case "-type":
		test, err = typeTest(value)
	case "-size":
		test, err = sizeTest(value)
	case "-mtime", "-mmin":
		test, err = p.ageTest(word, value)
	case "-perm":
		test, err = permTest(value)
	case "-printf":
		p.acts = true
		test, err = p.formatter(value)
	}
	if err != nil {
		return p.reject("invalid %s '%s': %s", word, value, err)
	}
	return test
}
