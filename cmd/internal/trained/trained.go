// Package trained describes a model to the person who trained it.
package trained

import (
	"cmp"
	"fmt"

	phyauthv1 "github.com/phyauth/phyauth/api/phyauth/v1"
	"github.com/phyauth/phyauth/internal/cli/terminal"
	"github.com/phyauth/phyauth/internal/enum"
)

// Print names a new model, and says how well each of its profiles did in calibration.
func Print(model *phyauthv1.Model) {
	fmt.Printf("Trained %s (%s recipe).\n", ModelName(model), enum.Word(model.GetRecipe()))
	for _, profile := range model.GetProfiles() {
		fmt.Printf("\n%s, from %d frames:\n", LayoutName(profile), profile.GetFrames())
		for _, line := range Summary(model.GetRecipe(), profile) {
			fmt.Println("  " + line)
		}
	}
}

// ModelName is as in "version 2 of bob".
func ModelName(model *phyauthv1.Model) string {
	return fmt.Sprintf("version %d of %s", model.GetVersion(), terminal.Text(cmp.Or(model.GetDeviceId(), "the shared network")))
}

// LayoutName is as in "nr 1x4x104 at gnb-1".
func LayoutName(profile *phyauthv1.Profile) string {
	name := fmt.Sprintf("%s %dx%dx%d", enum.Word(profile.GetRadio()), profile.GetTx(), profile.GetRx(), profile.GetSubcarriers())
	if profile.GetReceiverId() != "" {
		name += " at " + terminal.Text(profile.GetReceiverId())
	}
	return name
}
