package collation

import (
	"hash/fnv"
	"slices"
	"strings"
	"sync"
)

// Named is a collation of pg_catalog.
type Named struct {
	Name string
	*Collation
}

// The collations that the program itself names.
var (
	// Default stands for the database's locale, and is never used in its place.
	Default = &Collation{ID: 100, Definition: Definition{Provider: "d"}}
	C       = must(950, Definition{Provider: Libc, Locale: "C"})
	// Initial is the locale of a new database.
	Initial = must(0, Definition{Provider: Libc, Locale: "C.UTF-8"})
)

func must(id uint32, d Definition) *Collation {
	c, err := New(id, d)
	if err != nil {
		panic(err)
	}
	return c
}

// regions are the locales that have predefined collations. CREATE COLLATION takes any other.
const regions = `af_ZA ar_EG ar_SA az_AZ be_BY bg_BG bn_BD bs_BA ca_ES cs_CZ cy_GB da_DK de_AT de_CH de_DE el_GR en_AU
	en_CA en_GB en_IE en_IN en_NZ en_US en_ZA es_AR es_CL es_CO es_ES es_MX et_EE eu_ES fa_IR fi_FI fo_FO fr_BE fr_CA
	fr_CH fr_FR ga_IE gl_ES gu_IN he_IL hi_IN hr_HR hu_HU hy_AM id_ID is_IS it_CH it_IT ja_JP ka_GE kk_KZ km_KH kn_IN
	ko_KR lt_LT lv_LV mk_MK ml_IN mr_IN ms_MY mt_MT nb_NO nl_BE nl_NL nn_NO pa_IN pl_PL pt_BR pt_PT ro_RO ru_RU si_LK
	sk_SK sl_SI sq_AL sr_RS sv_FI sv_SE sw_KE ta_IN te_IN th_TH tr_TR uk_UA ur_PK vi_VN zh_CN zh_HK zh_TW`

// Predefined lists the collations of pg_catalog. The result is shared: never write to it.
var Predefined = sync.OnceValue(func() []Named {
	all := []Named{
		{"default", Default}, {"C", C}, {"POSIX", must(951, Definition{Provider: Libc, Locale: "POSIX"})},
		{"ucs_basic", must(962, Definition{Provider: Builtin, Locale: "C"})},
		{"pg_c_utf8", must(811, Definition{Provider: Builtin, Locale: "C.UTF-8"})},
		{"pg_unicode_fast", must(6411, Definition{Provider: Builtin, Locale: "PG_UNICODE_FAST"})},
		{"unicode", must(963, Definition{Provider: ICU, Locale: "und"})},
	}
	add := func(name string, provider Provider, locale string) {
		if !slices.ContainsFunc(all, func(other Named) bool { return other.Name == name }) {
			all = append(all, Named{name, must(idOf(name), Definition{Provider: provider, Locale: locale})})
		}
	}
	add("C.utf8", Libc, "C.utf8")
	add("C.UTF-8", Libc, "C.UTF-8")
	add("und-x-icu", ICU, "und")
	for region := range strings.FieldsSeq(regions) {
		add(region, Libc, region+".utf8")
		add(region+".utf8", Libc, region+".utf8")
		add(region+".UTF-8", Libc, region+".UTF-8")
		add(region[:2]+"-x-icu", ICU, region[:2])
		add(strings.Replace(region, "_", "-", 1)+"-x-icu", ICU, region)
	}
	return all
})

// firstHashedID starts a range that DDL does not reach. Columns store such an OID, so it follows from the name alone.
const firstHashedID, hashedIDs = 1<<28 + 1<<27, 1 << 27

func idOf(name string) uint32 {
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(name)) // never fails
	return firstHashedID + hash.Sum32()%hashedIDs
}

// ByName finds a predefined collation, or gives nil.
func ByName(name string) *Collation {
	for _, named := range Predefined() {
		if named.Name == name {
			return named.Collation
		}
	}
	return nil
}

// NameOf is empty unless the OID is a predefined collation's.
func NameOf(id uint32) string {
	for _, named := range Predefined() {
		if named.ID == id {
			return named.Name
		}
	}
	return ""
}
