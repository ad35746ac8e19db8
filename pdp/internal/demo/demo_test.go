package demo

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRun_NoStoryNamed_TellsEverySceneWithoutColour(t *testing.T) {
	var script strings.Builder
	require.NoError(t, Run(t.Context(), &script, nil))
	for _, story := range stories {
		for _, scene := range story.scenes {
			assert.Contains(t, script.String(), scene.title)
		}
	}
	assert.NotContains(t, script.String(), "\x1b")
}

func TestRun_UnknownStory_NamesTheChoices(t *testing.T) {
	assert.ErrorContains(t, Run(t.Context(), io.Discard, []string{"refunds"}),
		`no story "refunds": choose from refund, reminder`)
}
