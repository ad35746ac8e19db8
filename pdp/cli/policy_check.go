package cli

import (
	"cmp"
	"errors"

	"github.com/assent-pdp/assent/pdp/internal/authoring/suite"
	"github.com/assent-pdp/assent/pdp/internal/policy/source"
)

type policyCheckCmd struct {
	policyFolder
	output
}

func (*policyCheckCmd) Help() string {
	return "It finds what a server would refuse, rules that read args or state which no schema declares, " +
		"and malformed tests.\n\n" +
		"Exit status: 0 no problems, 1 otherwise.\n\n" + example("assent policy check policies")
}

func (c *policyCheckCmd) Run() error {
	loaded, err := c.load()
	problems, listed := errors.AsType[source.Problems](err)
	if err != nil && !listed {
		problems = source.Problems{{Message: err.Error()}}
	}
	var version string
	if err == nil {
		_, inTests := suite.Read(loaded)
		version, problems = loaded.Version(), c.located(append(loaded.Undeclared(), inTests...).Sorted())
	}
	if c.JSON {
		err = printJSON(map[string]any{"policy_version": version, "problems": append(source.Problems{}, problems...)})
	} else {
		p := newPage()
		for _, problem := range problems {
			p.line("%v", problem)
		}
		if len(problems) == 0 {
			p.write(green, "OK")
			p.line(" policy %s", version)
			if why := loaded.Declined(); why != nil {
				p.line("It will run on OPA's interpreter, which is several times slower: %v", why)
			}
		}
		err = p.print()
	}
	if len(problems) > 0 {
		return cmp.Or[error](err, exitError)
	}
	return err
}
