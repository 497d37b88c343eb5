"""Small specs in each format."""

SPECKIT = """\
# Feature Specification: Calculator arithmetic

**Status**: Draft

## User Scenarios & Testing *(mandatory)*

<!--
### User Story 9 - From the template (Priority: P9)

1. **Given** nothing, **When** nothing, **Then** nothing
-->

### User Story 1 - Add numbers (Priority: P1)

A clerk adds two amounts, as FR-001 says.

**Acceptance Scenarios**:

1. **Given** 2 and 3, **When** they are added, **Then** the sum is 5
2. **Given** -1 and 1, **When** they are added,
   **Then** the sum is 0

---

### User Story 2 - Halve a number (Priority: P2)

```markdown
### User Story 8 - In a code block (Priority: P8)
```

**Acceptance Scenarios**:

1. **Given** 8, **When** it is halved, **Then** `half` returns 4

### Edge Cases

- Amounts are whole numbers.

## Requirements *(mandatory)*

- **FR-001**: `add` MUST return the sum.
- **FR-002**: `half` MUST round down.

## Success Criteria *(mandatory)*

- **SC-001**: Nine in ten clerks like it.
"""
UNCLEAR = SPECKIT.replace("MUST round down.", "MUST round [NEEDS CLARIFICATION: up or down?]")

OPENSPEC = """\
## ADDED Requirements

### Requirement: Loans expire
A loan SHALL end after 21 days.

#### Scenario: On the last day
- **WHEN** 21 days have passed
- **THEN** the loan is due

#### Scenario: After a renewal
**WHEN** the loan was renewed
**THEN** it runs for 21 more days

## REMOVED Requirements

### Requirement: Paper reminders
**Reason**: Nobody reads them.

## RENAMED Requirements

- FROM: `### Requirement: Fees`
- TO: `### Requirement: Late fees`
"""

KIRO = """\
# Requirements Document

## Introduction

A timer for tea.

## Glossary

1. **Steep**: to leave the leaves in water

## Requirements

### Requirement 1

**User Story:** As a drinker, I want a countdown.

#### Acceptance Criteria

1. WHEN I start the timer THEN it SHALL show:
   - the minutes
   - the seconds
2. WHEN it reaches zero THEN it SHALL ring

### Requirement 2: Presets

**User Story:** As a drinker, I want presets.

#### Acceptance Criteria

1. THE timer SHALL offer three presets
"""

BUGFIX = """\
# Bugfix Requirements Document

## Bug Analysis

### Current Behavior (Defect)

1.1 WHEN two numbers are added THEN the system subtracts them

### Expected Behavior (Correct)

2.1 WHEN two numbers are added THEN the system SHALL return their sum
2.2 WHEN one is zero THEN the system SHALL
return the other

### Unchanged Behavior (Regression Prevention)

3.1 WHEN a number is doubled THEN the system SHALL CONTINUE TO double it
"""

PLAN = """\
# Speed up the search

## Phase 1: Measure

### Step 1: Profile

**Files:** `search.py`

#### Steps

1. Run the profiler
2. Save the output

### Step 2: Index

#### Steps

1. Add the index
"""
