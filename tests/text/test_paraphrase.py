import pytest

from hintgate.text.paraphrase import depends_on_the_day, question_signature

SAME = """
How many days of annual leave do employees get? | how many annual leave days do staff receive
How many days of leave do I get? | Hi, how many leave days am I entitled to, please?
Who's the director of Kestrel? | Who is Kestrel's director?
In 2024, how much leave do we get? | How much leave do I get in 2024?
Am I allowed to work abroad? | May I work abroad?
Do I have to return the laptop? | Must I return a laptop?
How do I reset a password? | Can you tell me how to reset the password?
What is the price of a licence? | How much does a licence cost?
有給休暇は何日ですか？ | 有給休暇は何日
"""
DIFFERENT = """
How much leave in 2024? | How much leave in 2025?
What is the minimum age? | What is the maximum age?
Who does Alice manage? | Who manages Alice?
Does the manager of Alice know Bob? | Does Alice know Bob's manager?
Is it allowed? | Isn't it allowed?
What, found by Watt, was proved by Black? | What, found by Black, was proved by Watt?
Can I move from a branch in Oslo to a plant? | Can I move from a branch to a plant in Oslo?
If I can stay, must I pay? | If I must stay, can I pay?
Which costs don't have to be reported? | Which costs must not be reported?
What is Beacon? | What does Beacon do?
Who did the audit? | Who had the audit?
Who is the director? | Who was the director?
How many days do I have? | How many days do I get?
Do I need approval of a manager? | Do I need approval for a manager?
Who is the old head of the team? | Who is the head of the old team?
What does plan a cover in Zone A? | What does plan a cover in Zone?
When did World War I begin? | When did World War begin?
How do I join Teams? | How do I join a team?
What does ls -R do? | What does ls -r do?
Is the limit 5 MB? | Is the limit 5 Mb?
Is .5 enough? | Is 5 enough?
Is 10² enough? | Is 102 enough?
What is the ldap port? | What is the ldaps port?
What does GET /users return? | What does GET /user return?
Is x != y? | Is x = y?
What does git checkout . do? | What does git checkout do?
Is it 5 mW? | Is it 5 MW?
Is it 5' long? | Is it 5" long?
Who manages IT? | Who manages it?
What is the University of Washington? | What is Washington University?
How do you store my password? | How should I store my password?
Do we use C++? | Do we use C#?
2024年の有給休暇は何日ですか | 2025年の有給休暇は何日ですか
申請できますか | 申請できませんか
What does plan a cover? | What does the plan cover?
Is vitamin a covered? | Is a vitamin covered?
A records for the domain? | Records for the domain?
Who is a director? | Who is the director?
Can I take a few days? | Can I take few days?
What is our price? | What is the price?
What is Max's salary? | What is the maximum salary?
What is Max's salary? | What is the max salary?
How do I place a purchase order? | How do I place a buy order?
What does begin do? | What does start do?
What does which do? | What does what do?
How many laptops do I have? | How many laptops do we have?
What is Teams? | What are teams?
How do I receive guests? | How do I get guests?
How many cups of coffee do we get? | How many coffee cups do we get?
What is the time of day? | What is the day time?
In Oslo, can I move to a plant? | Can I move to a plant in Oslo?
What do I need to print? | What must I print?
Are guests able to read it? | Are guests allowed to read it?
What is the cost of the bonus? | How much is the bonus?
Hello world example? | World example?
Do you know Python? | Python?
How does one drive work? | How to drive work?
有給は何ですか | 有給ですか
"""


@pytest.mark.parametrize("pair", SAME.strip().splitlines())
def test_close_paraphrases_share_a_signature(pair):
    one, other = map(question_signature, pair.split(" | "))
    assert one == other


@pytest.mark.parametrize("pair", DIFFERENT.strip().splitlines())
def test_questions_with_other_answers_do_not(pair):
    one, other = map(question_signature, pair.split(" | "))
    assert one != other


def test_a_question_about_the_present_is_known_as_such():
    assert all(map(depends_on_the_day, ["Who is on call today?", "Leave this year?", "今年の休日"]))
    assert all(map(depends_on_the_day, ["Leave in the current year?", "The next all-hands?"]))
    assert not any(map(depends_on_the_day, ["Leave in 2025?", "What is the last step?"]))
