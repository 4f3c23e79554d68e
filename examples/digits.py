"""Read handwritten digits, and hand the doubtful ones to a person.

The images are those of Alpaydin and Kaynak (1998) that come with scikit-learn.
"""

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from minrisk import BayesClassifier, Loss

images, digits = load_digits(return_X_y=True)
train, test, known, truth = train_test_split(images, digits, test_size=0.5, random_state=0)
reader = BayesClassifier().fit(train, known)

print("A misread digit costs 1.")
print("cost of asking   asked   misread   cost per digit")
for asking in (0.7, 0.3, 0.1, 0.03):
    decision = reader.decide(test, loss=Loss(actions={"ask": asking}))["decision"].to_numpy()
    asked = decision == "ask"
    misread = ~asked & (decision != truth.astype(str))
    cost = misread.mean() + asking * asked.mean()
    print(f"{asking:<17}{asked.mean():<8.1%}{misread.mean():<10.1%}{cost:.4f}")
